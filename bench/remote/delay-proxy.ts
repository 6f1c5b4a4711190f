// A loopback proxy that holds back all that clients send. It is a process apart, so that the load does not add to the delay.
import net from 'node:net';
import { LOOPBACK } from '@sendwell/cli/local/free-port';

const [port, delayMs] = process.argv.slice(2).map(Number) as [number, number];
const held: { until: number; pass: () => void }[] = [];
const neverChanged = new Int32Array(new SharedArrayBuffer(4));

// Timers count in whole milliseconds, so the last fraction is slept through.
function passDue(): void {
  const left = held[0]!.until - performance.now();
  if (left >= 1) return void setTimeout(passDue, Math.floor(left));
  if (left > 0) Atomics.wait(neverChanged, 0, 0, left);
  while (held[0] && held[0].until <= performance.now()) held.shift()!.pass();
  if (held.length > 0) setImmediate(passDue);
}

function hold(pass: () => void): void {
  if (held.push({ until: performance.now() + delayMs, pass }) === 1) passDue();
}

const server = net.createServer({ noDelay: true }, (client) => {
  const upstream = net.connect({ port, host: LOOPBACK, noDelay: true });
  client.on('data', (chunk) => hold(() => upstream.write(chunk)));
  client.on('error', () => {}).on('close', () => hold(() => upstream.end()));
  upstream.on('error', () => client.destroy()).pipe(client);
});
server.listen(0, LOOPBACK, () => process.send!((server.address() as net.AddressInfo).port));
process.on('disconnect', () => process.exit());
