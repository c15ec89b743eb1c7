import { createHash } from 'node:crypto';

export function digest(data: string | Buffer, length = 32): string {
  return createHash('sha256').update(data).digest('hex').slice(0, length);
}
