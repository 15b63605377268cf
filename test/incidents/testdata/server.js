// A web server on Node's event loop. With STALL_MS it computes for that long in every 4 s, or STALL_EVERY_MS.
const dns = require('node:dns/promises');
const fs = require('node:fs');
const http = require('node:http');
const http2 = require('node:http2');
const https = require('node:https');
const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');

const host = process.env.PEER;
const keptAlive = new http.Agent({ keepAlive: true });

function call(ms, protocol, options) {
  return new Promise((resolve, reject) => {
    const request = protocol.get({ host, port: 7000, path: `/sleep/${ms}`, ...options });
    request.on('response', (answer) => answer.resume().on('end', resolve));
    request.on('error', reject);
  });
}

// A pool of two connections to the database, and the queries that wait for one.
const database = { host, port: 7001, noDelay: 'NO_DELAY' in process.env };
const idle = [net.connect(database), net.connect(database)];
const waiting = [];

// Each part is sent in a write of its own.
async function query(...parts) {
  const connection = idle.shift() ?? (await new Promise((resolve) => waiting.push(resolve)));
  const answered = new Promise((resolve) => connection.on('data', (data) => data.includes('\n') && resolve()));
  parts.forEach((part) => connection.write(part));
  await answered;
  connection.removeAllListeners('data');
  if (waiting.length > 0) {
    waiting.shift()(connection);
  } else {
    idle.push(connection);
  }
}

const oneWay = new Map();

function send(port, data) {
  if (!oneWay.has(port)) {
    oneWay.set(port, net.connect(port, host));
  }
  return new Promise((resolve) => oneWay.get(port).write(data, resolve));
}

async function events(ms, response) {
  response.setHeader('Content-Type', 'text/event-stream');
  while (!response.destroyed) {
    response.write('data: tick\n\n');
    await sleep(Number(ms));
  }
}

function compute(ms) {
  const end = performance.now() + Number(ms);
  while (performance.now() < end) {
    JSON.stringify(process.versions);
  }
}

const message = Buffer.alloc(512 * 1024);
const routes = {
  ok: () => {},
  sleep: (ms) => sleep(Number(ms)),
  call: (ms) => call(ms, http, { agent: keptAlive }),
  connect: (ms) => call(ms, http, { agent: false }),
  'call-tls': (ms) => call(ms, https, { port: 7005, rejectUnauthorized: false, signal: AbortSignal.timeout(2000) }),
  'call-streamed': (ms) => routes.call(`${ms}?early-headers`),
  'call-later': (ms) => void routes.call(ms),
  report: () => send(7002, 'served a request\n'),
  publish: () => send(7003, message),
  lookup: () => dns.lookup('billing'),
  hang: () => new Promise(() => {}),
  query: (ms) => query(`${ms}\n`),
  'query-in-parts': (ms) => query(ms, '\n'),
  compute,
  flush: (_, response) => response.flushHeaders(),
  'fan-out': (ms) => Promise.all(Array.from({ length: 5 }, () => routes.call(ms))),
  events,
};

function createServer() {
  if (process.env.TLS) {
    const pem = fs.readFileSync(process.env.TLS);
    return https.createServer({ key: pem, cert: pem });
  }
  return process.env.HTTP2 ? http2.createServer() : http.createServer();
}

const server = createServer();

server.on('request', async (request, response) => {
  const steps = request.url.split('/').slice(1);
  try {
    for (let i = 0; i < steps.length; i += 2) {
      await routes[steps[i]](steps[i + 1], response);
    }
  } catch {
    response.statusCode = 502;
  }
  response.end('ok'.repeat(50));
});

server.on('upgrade', (request, socket) => {
  socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: heartbeats\r\n\r\n');
  socket.resume();
  setInterval(() => socket.write('news\n'), 11000);
});

server.listen(process.env.PORT ?? 8080);

if (process.env.STALL_MS) {
  setInterval(() => compute(process.env.STALL_MS), Number(process.env.STALL_EVERY_MS ?? 4000));
}

async function poll(ms) {
  for (;;) {
    await routes.call(ms);
  }
}

if (process.env.POLL_MS) {
  poll(process.env.POLL_MS);
}
