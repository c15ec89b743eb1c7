// The allow-list proxy. It passes TLS through unopened, so the user's CA settings apply as they are.
import dns from 'node:dns';
import net from 'node:net';
import { type PrepareRequestFunctionResult, RequestError, Server } from 'proxy-chain';
import { messageOf } from '../../system/errors';
import type { Env } from '../../system/home';
import { NetworkPolicy, plainHost } from './network-policy';

export interface ProxyOptions {
  network: string[] | 'all';
  /** Names the user's own proxy, if there is one. */
  userEnv: Env;
  deny(sentence: string): void;
  resolve?(host: string): Promise<dns.LookupAddress[]>;
}

/** Returns a function that serves one connection. */
export function createProxy(options: ProxyOptions): (socket: net.Socket) => void {
  const { userEnv, deny, resolve = (host) => dns.promises.lookup(host, { all: true }) } = options;
  const policy = new NetworkPolicy(options.network);

  function refusal(what: string, entry: string): RequestError {
    const sentence = `The sandbox refused a connection to ${what}; listing ${entry} under \`network\` in .tilth/project.yaml allows it.`;
    deny(sentence);
    return new RequestError(`${sentence}\n`, 403);
  }

  async function route(host: string, port: number, isHttp: boolean): Promise<PrepareRequestFunctionResult> {
    if (!policy.allowsHost(host, port)) throw refusal(`${host}:${port}`, host);
    const upstreamProxyUrl = usersProxy(userEnv, host, port, isHttp);
    const family = net.isIP(host);
    const found = family
      ? [{ address: host, family }]
      : await resolve(host).catch((error: unknown) => {
          // Behind a proxy, often only the proxy can look up outside names.
          if (upstreamProxyUrl) return [];
          throw new RequestError(`${messageOf(error)}\n`, 502);
        });
    const allowed = found.filter(({ address }) => policy.allowsAddress(address, port));
    const refused = found.find((one) => !allowed.includes(one));
    if (refused && (upstreamProxyUrl || allowed.length === 0)) {
      throw refusal(`${host}:${port}, at the private address ${refused.address}`, refused.address);
    }
    return upstreamProxyUrl ? { upstreamProxyUrl } : { dnsLookup: answerWith(allowed) };
  }

  const proxy = new Server({
    prepareRequestFunction: ({ hostname, port, isHttp }) => route(plainHost(hostname), port, isHttp),
  });
  return (socket) => {
    // proxy-chain takes a socket with no address for a dead one, and a Unix socket has none.
    Object.defineProperty(socket, 'remoteAddress', { value: 'sandbox' });
    proxy.server.emit('connection', socket);
  };
}

/** The connection goes to an address that was checked: a second lookup could give another. */
function answerWith(addresses: dns.LookupAddress[]): typeof dns.lookup {
  const lookup: net.LookupFunction = (_host, { all }, callback) => {
    const [first] = addresses as [dns.LookupAddress];
    setImmediate(() => (all ? callback(null, addresses) : callback(null, first.address, first.family)));
  };
  return lookup as typeof dns.lookup;
}

function usersProxy(env: Env, host: string, port: number, isHttp: boolean): string | undefined {
  const setting = (name: string): string | undefined => env[name] || env[name.toUpperCase()];
  const url = setting(isHttp ? 'http_proxy' : 'https_proxy') || setting('all_proxy');
  const exempt = (setting('no_proxy') ?? '').split(/[\s,]+/).filter((entry) => entry !== '');
  if (!url || matchesNoProxy(exempt, host, port)) return undefined;
  return url.includes('://') ? url : `http://${url}`;
}

function matchesNoProxy(entries: string[], host: string, port: number): boolean {
  return entries.some((entry) => {
    const domain = entry.toLowerCase().replace(/^\*?\./, '');
    return entry === '*' || [host, `${host}:${port}`].some((name) => `.${name}`.endsWith(`.${domain}`));
  });
}
