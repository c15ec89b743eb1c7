/** `refused`: bad usage, bad input or a refusal. `remote`: a git remote failed. `stopped`: resumable. */
export type ErrorKind = 'refused' | 'remote' | 'stopped' | 'fault';

export interface ErrorOptions {
  /** What to do next, naming a command where there is one. */
  hint?: string;
  /** Lines under the cause, such as one for each problem found. */
  details?: string[];
  kind?: ErrorKind;
}

/** A failure that a person can act on. It is shown as a cause and a hint, never as a stack trace. */
export class TilthError extends Error {
  readonly kind: ErrorKind;
  readonly hint: string | undefined;
  readonly details: string[];

  constructor(cause: string, { hint, details = [], kind = 'refused' }: ErrorOptions = {}) {
    super(cause);
    this.kind = kind;
    this.hint = hint;
    this.details = details;
  }
}

export function messageOf(error: unknown): string {
  return (error as Partial<Error> | null)?.message ?? String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | null)?.code;
}

/** Whether Node or git has run out of room. */
export function isDiskFull(error: unknown): boolean {
  return /ENOSPC|EDQUOT|No space left on device|quota exceeded/i.test(messageOf(error));
}
