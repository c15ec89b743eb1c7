// Makes a file tool's write again from the record, for a worktree that is rebuilt or cleaned up.
import { z } from 'zod';
import { digest } from '../../text/digest';
import { edited, EditError, rewritten } from './file-edits';
import { lacksKey, missingKeyError } from './masking';

/** One of a task's `editsSince`: the call, and what it announced that it would write. */
export const RecordedEdit = z
  .discriminatedUnion('name', [
    z.object({ name: z.literal('write_file'), args: z.object({ content: z.string() }) }),
    z.object({
      name: z.literal('edit_file'),
      args: z.object({ path: z.string(), old_string: z.string(), new_string: z.string() }),
    }),
  ])
  .and(z.object({ writes: z.object({ file: z.string(), digest: z.string() }) }));
export type RecordedEdit = z.infer<typeof RecordedEdit>;

/** The bytes that the call makes of `before`. Null if it does not fit them, as with an ignored file that is gone. */
export function replayEdit({ name, args, writes }: RecordedEdit, before: Buffer | null): Buffer | null {
  if (lacksKey(args)) throw missingKeyError(`The worker's last change to ${writes.file}`);
  if (name === 'write_file') {
    // Earlier releases wrote the content as it was given, whatever the file's BOM and line endings.
    const asGiven = Buffer.from(args.content);
    return digest(asGiven) === writes.digest ? asGiven : rewritten(before, args.content);
  }
  try {
    return before && edited(before, args).bytes;
  } catch (error) {
    if (error instanceof EditError) return null;
    throw error;
  }
}
