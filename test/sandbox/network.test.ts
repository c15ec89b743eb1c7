import { writeFiles } from '../support/scratch';
import { makePlace, serve } from './support';

const PROGRAMS = {
  'get.js': `fetch(process.argv[2]).then((r) => r.text()).then((text) => console.log(text.length < 99 ? text : text.length));`,
  'proxied.js': `
    const { hostname, port } = new URL(process.env.http_proxy);
    require('http').get({ hostname, port, path: process.argv[2] }, (response) => response.pipe(process.stdout));`,
  'serve.js': `
    const server = require('http').createServer((_, response) => response.end('inner'));
    server.listen(process.argv[2], 'localhost', async () => {
      console.log(await (await fetch('http://localhost:' + process.argv[2])).text());
      process.exit();
    });`,
};

let place;
beforeAll(async () => {
  place = await makePlace();
  writeFiles(place.cwd, PROGRAMS);
});

test('loopback is the only interface with an address or a route', async () => {
  const { output } = await place.run(
    `node -p 'Object.keys(os.networkInterfaces()).join()'; tail -n +2 /proc/net/route`,
  );
  expect(output).toBe('lo\n');
});

test('a test can serve on its own localhost, on a port that the host uses too', async () => {
  const host = await serve('outer');
  expect((await place.run(`node serve.js ${host.port}`)).output).toBe('inner\n');
});

test("the host's port is not reached, and the denial names `forward`", async () => {
  const host = await serve('outer');
  const { denials } = await place.run(`node get.js http://127.0.0.1:${host.port}`);
  expect(denials).toEqual([expect.stringMatching(new RegExp(`port ${host.port} .*\`forward\``))]);
  expect(host.requests).toEqual([]);
});

test('forwarded ports are reached at the same number, by many at once and with large replies', async () => {
  const [small, large] = [await serve('outer'), await serve('x'.repeat(20e6))];
  const command = `node get.js http://127.0.0.1:${large.port}; for _ in 1 2 3; do node get.js http://localhost:${small.port} & done; wait`;
  const { output } = await place.run(command, { confine: { forward: [small.port, large.port, small.port] } });
  expect(output).toBe('20000000\nouter\nouter\nouter\n');
});

test('the proxy refuses a host until it is listed, and says so to the command and the user', async () => {
  const host = await serve('outer');
  const command = `node proxied.js http://127.0.0.1:${host.port}/`;
  const refused = await place.run(command);
  expect(refused.denials).toEqual([expect.stringMatching(/listing 127.0.0.1 under `network`/)]);
  expect(refused.output).toContain(refused.denials[0]);
  expect(host.requests).toEqual([]);

  const allowed = await place.run(command, { confine: { network: [`127.0.0.1:${host.port}`] } });
  expect(allowed).toMatchObject({ output: 'outer', denials: [] });
});
