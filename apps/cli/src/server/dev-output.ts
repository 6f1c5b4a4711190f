import type { SettlementListener } from '@sendwell/deliverer/attempt-log';
import { readVersion } from '@sendwell/runtime/version';
import { printable } from '../printable.ts';
import { type Arrival, describeArrival } from '../receiver.ts';

interface Welcome {
  apiUrl: string;
  receiverUrl: string;
  dir: string;
  apiKey?: string;
  adminToken?: string;
}

const shellQuoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

export function showWelcome({ apiUrl, receiverUrl, dir, apiKey = '', adminToken = '' }: Welcome): void {
  console.log(`
Sendwell is running at ${apiUrl}

  API key   ${apiKey}
  Console   ${apiUrl}/admin/login#token=${encodeURIComponent(adminToken)}
  Data      ${dir}
  Version   ${readVersion()}

Paste this into another terminal to send a request to the built-in receiver:

  curl ${apiUrl}/v1/send/${receiverUrl}/hello -H ${shellQuoted(`Authorization: Bearer ${apiKey}`)} -H 'Content-Type: application/json' -d '{"hello":"world"}'

Deliveries appear below. Ctrl-C stops everything.
`);
}

const showEvent = (event: string, details: string) =>
  console.log(`${new Date().toTimeString().slice(0, 8)}  ${event.padEnd(9)}  ${printable(details)}`);

export const showArrival = (arrival: Arrival) => showEvent('received', describeArrival(arrival));

export const showSettlement: SettlementListener = ({ id, origin }, { status, attempt, end_reason }) => {
  if (!attempt) {
    if (end_reason) showEvent(status, `${id}  ${origin}  ${end_reason}`);
    return;
  }
  const { number, error, response_status, retry, started_at, finished_at } = attempt;
  const result = `attempt ${number}: ${error ?? response_status} (${Math.round(finished_at - started_at)} ms)`;
  const next = retry ? `, next in ${(retry.selected_delay_ms / 1000).toFixed(1)} s` : '';
  showEvent(retry ? 'retrying' : status, `${id}  ${origin}  ${result}${next}`);
};
