// What counts as a secret, and keeping our own keys out of a stream of output.

import { masked, type Secret, spellingsOf } from '../text/api-keys';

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
  private readonly secrets: Secret[];
  /** How each key begins, as far as that is known, and how long it is. */
  private readonly shapes: { start: string; length: number }[];
  private held = '';

  constructor(secrets: Secret[]) {
    this.secrets = secrets.map((key) =>
      typeof key === 'string' ? Buffer.from(key).toString('latin1') : key,
    );
    this.shapes = this.secrets.flatMap((key) =>
      typeof key === 'string' ? spellingsOf(key).map((start) => ({ start, length: start.length })) : key,
    );
  }

  /** What can be written now. An ending that may be the start of a key waits for the next piece. */
  push(piece: Buffer): Buffer {
    if (this.shapes.length === 0) return piece;
    const text = masked(this.held + piece.toString('latin1'), this.secrets);
    const mayBeginKey = (ending: string): boolean =>
      this.shapes.some(
        ({ start, length }) => ending.length < length && start.startsWith(ending.slice(0, start.length)),
      );
    let safe = Math.max(0, text.length - Math.max(...this.shapes.map(({ length }) => length)));
    while (safe < text.length && !mayBeginKey(text.slice(safe))) safe++;
    this.held = text.slice(safe);
    return Buffer.from(text.slice(0, safe), 'latin1');
  }

  rest(): Buffer {
    return Buffer.from(this.held, 'latin1');
  }
}
