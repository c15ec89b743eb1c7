// Loopback is open to every user of the machine, and a record is its owner's alone.
import fs from 'node:fs';
import type { Socket } from 'node:net';

const SOCKET_TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];
const ROOT = 0;

const inHex = (port = 0): string => `:${port.toString(16).toUpperCase().padStart(4, '0')}`;

/** Whether Linux shows the other end to be a process of another user. Root could read the files anyway. */
export function isAnotherUser({ localPort, remotePort }: Socket): boolean {
  const rows = SOCKET_TABLES.filter((table) => fs.existsSync(table)).flatMap((table) =>
    fs.readFileSync(table, 'utf8').split('\n'),
  );
  return rows.some((row) => {
    const [, from = '', to = '', , , , , uid] = row.trim().split(/\s+/);
    const isOtherEnd = from.endsWith(inHex(remotePort)) && to.endsWith(inHex(localPort));
    return isOtherEnd && Number(uid) !== ROOT && Number(uid) !== process.getuid?.();
  });
}
