// Reads where a remote's URL points, and hides the credentials in it.
import querystring from 'node:querystring';
import { MASK } from '../../core/text/api-keys';

interface Address {
  scheme: string;
  /** The host keeps its port only in an http(s) URL. */
  host: string;
  /** The project is the path, such as `owner/name`. */
  project: string;
}

// A password as people paste it may hold `@` or `/`, so everything up to the last `@` counts as credential.
const URL_FORM =
  /^(?<scheme>[a-z][\w+.-]*):\/\/(?:(?<login>.*)@)?(?<host>[^/]*)(?<path>[^?#]*)(?<query>.*)$/is;
const SCP_FORM = /^(?:(?<login>[^/]*)@)?(?<host>[^/:]+):(?<path>.*)$/s;
const SHORTEST_SECRET = 4;
/** A user name this long is a token. */
const SHORTEST_TOKEN = 16;

function partsOf(url: string): Record<string, string | undefined> {
  return (URL_FORM.exec(url) ?? SCP_FORM.exec(url))?.groups ?? {};
}

/** Returns null for a folder on this machine. */
export function addressOf(url: string): Address | null {
  const { scheme = 'ssh', host, path = '' } = partsOf(url);
  if (!host || scheme === 'file') return null;
  const project = path.replace(/^\/+/, '').replace(/(\.git)?\/*$/, '');
  return { scheme, host: /^https?$/.test(scheme) ? host : host.replace(/:\d*$/, ''), project };
}

export function withoutCredentials(url: string): string {
  const { scheme, login, host, path } = partsOf(url);
  if (scheme) return `${scheme}://${host}${path}`;
  return login ? `${host}:${path}` : url;
}

function secretsIn(url: string): string[] {
  const { login = '', query = '' } = partsOf(url);
  const [user = '', ...rest] = login.split(':');
  const password = rest.join(':');
  const values = [...query.matchAll(/=([^&]+)/g)].map(([, value = '']) => value);
  // Git may have split an unescaped password at one of these marks, and shown a piece as the host.
  return [password, ...password.split(/[@/:?#]/), ...values, user.length >= SHORTEST_TOKEN ? user : '']
    .flatMap((secret) => [secret, querystring.unescape(secret)])
    .filter((secret) => secret.length >= SHORTEST_SECRET);
}

/** Takes the credentials of `urls` out of what git, a hook or `gh` has printed. */
export function redacted(text: string, urls: string[]): string {
  const whole = urls.reduce((result, url) => result.split(url).join(withoutCredentials(url)), text);
  const secrets = urls.flatMap(secretsIn).sort((a, b) => b.length - a.length);
  return secrets.reduce(
    (result, secret) => result.replaceAll(secret, MASK),
    whole.replace(/:\/\/[^\s/]*@/g, '://'),
  );
}
