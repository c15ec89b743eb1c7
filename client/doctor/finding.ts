import { messageOf, TilthError } from '../../core/system/errors';

export interface Finding {
  name: string;
  status: 'ok' | 'failed' | 'skipped';
  summary: string;
  details: string[];
  /** How to mend a failure. */
  hint: string | null;
}

type Passed = Pick<Finding, 'summary'> & Partial<Pick<Finding, 'details'>>;

/** Runs one check. It fails by throwing, so the product's own errors give the cause and the remedy. */
export async function examine(name: string, check: () => Passed | Promise<Passed>): Promise<Finding> {
  try {
    return { name, status: 'ok', details: [], hint: null, ...(await check()) };
  } catch (error) {
    const { message, details, hint } =
      error instanceof TilthError
        ? error
        : new TilthError(messageOf(error), { hint: 'Mend that, then run `tilth doctor` again.' });
    return { name, status: 'failed', summary: message, details, hint: hint ?? null };
  }
}

export function skipped(name: string, summary: string): Finding {
  return { name, status: 'skipped', summary, details: [], hint: null };
}
