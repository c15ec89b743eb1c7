// Serves the page and its data on loopback. No part of a request is ever used as a file's path.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { codeOf, messageOf, TilthError } from '../../core/system/errors';
import { pageDocument, toJson } from './document';
import type { Resources } from './resources';

const API = '/api/';
const LOOPBACK = '127.0.0.1';
/** Any port is allowed, since an SSH tunnel may change it. A page that has rebound its own name sends that name. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

interface Answer {
  status: number;
  type: string;
  body: string;
}

const json = (status: number, value: unknown): Answer => ({
  status,
  type: 'application/json',
  body: toJson(value),
});

async function answer(request: http.IncomingMessage, resources: Resources, html: string): Promise<Answer> {
  const { method, headers, url = '' } = request;
  if (!OWN_HOST.test(headers.host ?? '')) return json(403, { error: 'The viewer answers only on loopback.' });
  if (method !== 'GET' && method !== 'HEAD') return json(405, { error: 'The viewer is read-only.' });
  const [path = ''] = url.split('?');
  if (path === '/') return { status: 200, type: 'text/html', body: html };
  try {
    const view = path.startsWith(API) ? await resources.get(path.slice(API.length)) : undefined;
    return view === undefined
      ? json(404, { error: 'There is no such session, task or page.' })
      : json(200, view);
  } catch (error) {
    return json(500, { error: messageOf(error), hint: error instanceof TilthError ? error.hint : undefined });
  }
}

async function listen(server: http.Server, port: number, orNextFree: boolean): Promise<void> {
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch (error) {
    const isBusy = codeOf(error) === 'EADDRINUSE';
    if (isBusy && orNextFree) return listen(server, port + 1, orNextFree);
    throw new TilthError(
      isBusy ? `Port ${port} is in use.` : `Port ${port} cannot be used: ${messageOf(error)}`,
      {
        hint: 'Give another with --port, or leave the flag out to take a free one.',
      },
    );
  }
}

export async function serve(resources: Resources, port: number, orNextFree: boolean): Promise<http.Server> {
  const { html, policy } = pageDocument();
  const server = http.createServer((request, response) => {
    void answer(request, resources, html).then(({ status, type, body }) => {
      response.writeHead(status, {
        'content-type': `${type}; charset=utf-8`,
        'content-security-policy': `${policy}; frame-ancestors 'none'`,
        'cross-origin-resource-policy': 'same-origin',
        'x-content-type-options': 'nosniff',
        'cache-control': 'no-store',
        allow: 'GET, HEAD',
      });
      response.end(body);
    });
  });
  server.on('connection', (socket) => isAnotherUser(socket) && socket.destroy());
  await listen(server, port, orNextFree);
  return server;
}

export function originOf(server: http.Server): string {
  const { address, port } = server.address() as AddressInfo;
  return `http://${address}:${port}`;
}

// Loopback is open to every user of the machine, and a record is its owner's alone.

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
