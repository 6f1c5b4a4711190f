import { isUtf8 } from 'node:buffer';
import { type Secrets, VerificationError, verifyDelivery, verifyJob } from '@sendwell/sdk/index';
import { keysOf } from '@sendwell/sdk/receiver/secrets';
import { type Arrival, describeArrival, startReceiver } from '../receiver.ts';
import { connect } from './connection.ts';
import type { Flags } from './define.ts';
import { CommandError } from './failure.ts';
import { print, printJson, warn } from './output.ts';

export interface ListenFlags extends Flags {
  port: number;
  status: number;
  secret?: string;
  verify: boolean;
  verbose?: boolean;
}

type Keys = { webhook: Secrets; assertion?: Secrets };

/** Why the arrival is not provably Sendwell's, if it is not. */
async function problemWith({ path: url, ...parts }: Arrival, keys: Keys): Promise<string | undefined> {
  try {
    await verifyDelivery(parts, { secrets: keys.webhook });
    if (keys.assertion && parts.headers['sendwell-assertion'])
      await verifyJob({ ...parts, url }, { secrets: keys.assertion });
    return undefined;
  } catch (error) {
    if (error instanceof VerificationError) return error.message;
    throw error;
  }
}

async function verifierFor(flags: ListenFlags): Promise<(arrival: Arrival) => Promise<string | undefined>> {
  if (flags.secret !== undefined) {
    keysOf(flags.secret);
    return (arrival) => problemWith(arrival, { webhook: flags.secret });
  }
  const client = connect(flags);
  const fetchKeys = async (): Promise<Keys> => {
    const { current, previous, assertion } = await client.signingSecrets.get();
    return { webhook: [current, previous], assertion: [assertion.current, assertion.previous] };
  };
  let keys = await fetchKeys();
  return async (arrival) => {
    if (!(await problemWith(arrival, keys))) return undefined;
    // The secrets may have been rotated since they were fetched.
    keys = await fetchKeys().catch(() => keys);
    return problemWith(arrival, keys);
  };
}

function printArrival(flags: ListenFlags, arrival: Arrival, problem: string | undefined): void {
  const { body, ...head } = arrival;
  if (flags.json) {
    const content = isUtf8(body) ? { body: body.toString() } : { body_base64: body.toString('base64') };
    return printJson({ verified: flags.verify ? !problem : null, problem, ...head, ...content });
  }
  const verdict = problem ? 'REFUSED' : flags.verify ? 'verified' : 'received';
  print(`${new Date().toTimeString().slice(0, 8)}  ${verdict.padEnd(8)}  ${describeArrival(arrival)}`);
  const headers = Object.entries(head.headers).map(([name, value]) => `${name}: ${String(value)}`);
  const details = flags.verbose ? [...headers, '', ...body.toString().split(/\r?\n/)] : [];
  print(...[...(problem ? [problem] : []), ...details].map((line) => `    ${line}`));
}

export async function listen(flags: ListenFlags): Promise<void> {
  if (flags.status < 200 || flags.status > 599) throw new CommandError('--status must be from 200 to 599');
  const verify = flags.verify ? await verifierFor(flags) : undefined;
  const { url } = await startReceiver(flags.port, async (arrival) => {
    const problem = await verify?.(arrival);
    printArrival(flags, arrival, problem);
    return problem ? 401 : flags.status;
  }).catch((error: NodeJS.ErrnoException) => {
    throw new CommandError(`Cannot listen on port ${flags.port} (${error.code}). Give another with --port`);
  });
  warn(`Listening at ${url}. Try: sendwell send ${url}/hello -d '{"hello":"world"}'`);
}
