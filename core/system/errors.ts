/** `refused` is for bad usage or input, `remote` for a git remote's failure, `stopped` for what can be resumed. */
type ErrorKind = 'refused' | 'remote' | 'stopped' | 'fault';

interface ErrorOptions {
  /** The hint says what to do next, and names a command where there is one. */
  hint?: string;
  /** The details are shown under the cause, such as one line for each problem found. */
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

/** Returns the `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | null)?.code;
}

/** Returns whether Node or git has run out of room. */
export function isDiskFull(error: unknown): boolean {
  return /ENOSPC|EDQUOT|No space left on device|quota exceeded/i.test(messageOf(error));
}
