import fs from 'node:fs';
import type { Secret } from '../text/api-keys';
import { KeyMask } from './secrets';

const MB = 1024 * 1024;
const LIMIT = 16 * MB;
const HEAD = 1 * MB;
const TAIL = 3 * MB;

/** A command's output on disk: masked, bounded, and at every moment a readable file with its head and tail. */
export class OutputFile {
  private readonly mask: KeyMask;
  private fd: number;
  private size = 0;
  private received = 0;

  /** `spare` is a path on the same file system, for replacing the file in one step. */
  constructor(
    private readonly file: string,
    private readonly spare: string,
    secrets: Secret[],
  ) {
    this.mask = new KeyMask(secrets);
    this.fd = fs.openSync(file, 'w+', 0o600);
  }

  write(piece: Buffer): void {
    this.append(this.mask.push(piece));
  }

  /** Writes what the mask still holds back. */
  flush(): void {
    this.append(this.mask.rest());
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private append(bytes: Buffer): void {
    fs.writeFileSync(this.fd, bytes);
    this.size += bytes.length;
    this.received += bytes.length;
    if (this.size > LIMIT) this.dropMiddle();
  }

  private dropMiddle(): void {
    const note = `\n[${this.received - HEAD - TAIL} bytes of output were not kept]\n`;
    const old = this.fd;
    this.fd = fs.openSync(this.spare, 'w+', 0o600);
    try {
      const buffer = Buffer.allocUnsafe(TAIL);
      fs.writeFileSync(this.fd, buffer.subarray(0, fs.readSync(old, buffer, 0, HEAD, 0)));
      fs.writeFileSync(this.fd, note);
      fs.writeFileSync(this.fd, buffer.subarray(0, fs.readSync(old, buffer, 0, TAIL, this.size - TAIL)));
    } finally {
      fs.closeSync(old);
    }
    fs.renameSync(this.spare, this.file);
    this.size = HEAD + note.length + TAIL;
  }
}
