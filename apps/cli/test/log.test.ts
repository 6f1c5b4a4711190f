import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { until } from '../../../test/support/until.ts';
import { createLog } from '../src/server/log.ts';

test('writes JSON lines at the chosen level and above', async () => {
  const output = new PassThrough({ encoding: 'utf8' });
  const log = createLog({ logLevel: 'warn' }, output);
  log.info({}, 'quiet');
  log.warn({ id: 'req_1' }, 'loud');
  await nextTurn();
  expect(JSON.parse(output.read())).toMatchObject({ level: 'warn', id: 'req_1', msg: 'loud' });
});

test('holds a bounded backlog for a stalled reader, and then says how many lines it dropped', async () => {
  const output = new PassThrough({ encoding: 'utf8' });
  const log = createLog({ logLevel: 'info' }, output);
  for (let i = 0; i < 200; i++) {
    log.info({ filler: 'x'.repeat(100_000) }, 'line');
    await nextTurn();
  }
  expect(output.writableLength).toBeLessThan(9 * 2 ** 20);

  let text = '';
  output.on('data', (chunk) => (text += chunk));
  const [, dropped] = await until(() => text.match(/"dropped":(\d+)/));
  expect(text.match(/"msg":"line"/g).length + Number(dropped)).toBe(200);
});
