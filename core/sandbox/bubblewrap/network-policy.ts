// Which hosts and addresses the sandbox may reach.
import net from 'node:net';
import os from 'node:os';

const REGISTRIES = [
  ...['registry.npmjs.org', 'registry.yarnpkg.com', 'repo.yarnpkg.com', 'jsr.io', 'npm.jsr.io'],
  ...['pypi.org', 'files.pythonhosted.org', 'conda.anaconda.org'],
  ...['crates.io', 'index.crates.io', 'static.crates.io', 'proxy.golang.org', 'sum.golang.org'],
  ...['rubygems.org', 'index.rubygems.org', 'repo.maven.apache.org', 'repo1.maven.org', 'api.nuget.org'],
];
const NOT_PUBLIC = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12'],
  ...['192.0.0.0/24', '192.168.0.0/16', '224.0.0.0/3', '::/96', 'fc00::/7', 'fe80::/9', 'ff00::/8'],
];

interface Entry {
  /** `all`, a name, `*.` and a domain, an address, or a range of addresses. */
  host: string;
  port: number | undefined;
}

export class NetworkPolicy {
  private readonly entries: Entry[];

  constructor(network: string[] | 'all') {
    const registries = REGISTRIES.flatMap((host) => [80, 443].map((port) => ({ host, port })));
    this.entries = [...registries, ...[network].flat().map(parseEntry)];
  }

  allowsHost(host: string, port: number): boolean {
    const patterns = this.hostsOn(port);
    if (patterns.includes('all')) return true;
    if (net.isIP(host)) return covers(patterns, host);
    return patterns.some((name) => name === host || (name.startsWith('*.') && host.endsWith(name.slice(1))));
  }

  /** Whoever controls a name decides where it leads, so a listed name alone never opens a private address. */
  allowsAddress(address: string, port: number): boolean {
    const own = Object.values(os.networkInterfaces()).flatMap((list = []) => list.map((one) => one.address));
    return !covers([...NOT_PUBLIC, ...own], address) || covers(this.hostsOn(port), address);
  }

  private hostsOn(port: number): string[] {
    return this.entries.filter((entry) => (entry.port ?? port) === port).map(({ host }) => host);
  }
}

/** As a URL spells it, without the brackets of an address or the final dot of a name. */
export function plainHost(host: string): string {
  return host.toLowerCase().replace(/^\[|\]$|\.$/g, '');
}

/** Reads an address or a range of them, or a host with or without a port. */
function parseEntry(entry: string): Entry {
  const [, host, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  return { host: plainHost(host ?? entry), port: port === undefined ? undefined : Number(port) };
}

/** Whether one of the addresses and ranges among `patterns` holds `address`, in either of its notations. */
function covers(patterns: string[], address: string): boolean {
  const list = new net.BlockList();
  for (const pattern of patterns) {
    const [start = '', bits] = pattern.split('/');
    const width = net.isIPv6(start) ? 128 : 32;
    const prefix = Number(bits ?? width);
    if (net.isIP(start) && prefix <= width) list.addSubnet(start, prefix, familyOf(start));
  }
  return list.check(address, familyOf(address));
}

function familyOf(address: string): net.IPVersion {
  return net.isIPv6(address) ? 'ipv6' : 'ipv4';
}
