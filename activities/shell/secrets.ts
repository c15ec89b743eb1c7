// What counts as a secret, and keeping our own keys out of a stream of output.

import { MASK, realKeys } from '../../store/keys';

const SECRET_NAME =
  /secret|token(?!izer)|passw|passphrase|credential|cookie|(api|access|private|secure)_?key|webhook|connection_?string|(^|[^a-z])(keys?|pass|pat|jwt|dsn|auth|authorization|bearer)($|[^a-z])|[^a-z]pwd$|_session($|_token)/i;
const SECRET_VALUE =
  /-----BEGIN [A-Z ]*PRIVATE KEY|\b(sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|pypi-)(?=[\w-]*\d)[\w-]{20}|\bAKIA[0-9A-Z]{16}|\bAIza[\w-]{35}|\beyJ[\w-]{10,}\.eyJ|\b(password|pwd|token|api_?key|secret)=|\bauthorization:/i;
/** The `user:password@` or `token@` of a URL. The bare user of an SSH URL is no secret. */
const URL_LOGIN = /(?<=https?:\/\/)[^\s/"']+@|(?<=:\/\/)[^\s/:"']*:[^\s/"']+@/gi;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

export function isSecretValue(value: string): boolean {
  return SECRET_VALUE.test(value) || withoutLogins(value) !== value;
}

export function withoutLogins(text: string): string {
  return text.replace(URL_LOGIN, '');
}

/** Masks keys in bytes that come in pieces. Other bytes pass unchanged, whatever their encoding. */
export class KeyMask {
  private readonly keys: string[];
  private held = '';

  constructor(secrets: string[]) {
    this.keys = realKeys(secrets).map((key) => Buffer.from(key).toString('latin1'));
  }

  /** What can be written now. An ending that may be the start of a key waits for the next piece. */
  push(piece: Buffer): Buffer {
    if (this.keys.length === 0) return piece;
    const text = this.keys.reduce(
      (masked, key) => masked.replaceAll(key, MASK),
      this.held + piece.toString('latin1'),
    );
    let safe = Math.max(0, text.length - Math.max(...this.keys.map((key) => key.length)));
    while (!this.keys.some((key) => key.startsWith(text.slice(safe)))) safe++;
    this.held = text.slice(safe);
    return Buffer.from(text.slice(0, safe), 'latin1');
  }

  rest(): Buffer {
    return Buffer.from(this.held, 'latin1');
  }
}
