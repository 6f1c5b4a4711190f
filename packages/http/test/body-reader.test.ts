import { PassThrough } from 'node:stream';
import { BodyReader } from '@sendwell/http/body-reader';
import { Budget } from '@sendwell/http/budget';
import { respond } from '@sendwell/http/envelope';
import { FairTurns } from '@sendwell/runtime/fair-turns';

beforeAll(() => jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] }));
afterAll(() => jest.useRealTimers());

/** Uploads at a steady pace for `seconds`, and gives the length that was read or the refusal. */
async function upload(bytesPerSecond, seconds) {
  const req = Object.assign(new PassThrough(), {
    headers: { 'content-length': String(2 ** 20) },
    res: { setHeader() {} },
  });
  const read = new BodyReader(new FairTurns(), new Budget()).withBody(req, 'project', 2 ** 20, async (body) =>
    respond(200, body.length),
  );
  const result = read.then(
    ({ json }) => Number(json),
    (error) => error.message,
  );
  for (let second = 0; second < seconds; second++) {
    req.write(Buffer.alloc(bytesPerSecond));
    await jest.advanceTimersByTimeAsync(1000);
  }
  req.end();
  return result;
}

test.each([
  ['pauses for 9 s', 0, 9, 0],
  ['is slow but steady', 2048, 30, 61_440],
  ['stops', 0, 11, expect.stringContaining('stopped arriving')],
  ['trickles', 10, 11, expect.stringContaining('stopped arriving')],
])('an upload that %s', async (_, bytesPerSecond, seconds, expected) => {
  expect(await upload(bytesPerSecond, seconds)).toEqual(expected);
});
