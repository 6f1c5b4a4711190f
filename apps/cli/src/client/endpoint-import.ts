import { type EndpointInput, type Sendwell, ValidationError } from '@sendwell/sdk/index';
import { keyedLines } from './keyed-lines.ts';
import { warn } from './output.ts';

const CALLS_AT_ONCE = 4;

/** Creates or updates the endpoints of a JSON Lines file. It names each line that the server refuses, and goes on. */
export async function importEndpoints(client: Sendwell, path: string) {
  const counts = { saved: 0, refused: 0 };
  // The whole file is read first, so that one which cannot be read changes nothing.
  const lines = [];
  for await (const line of keyedLines<EndpointInput>(path, 'endpoint')) lines.push(line);
  const remaining = lines.values();
  const save = async () => {
    for (const { location, value } of remaining) {
      try {
        await client.endpoints.create(value);
        counts.saved++;
      } catch (error) {
        if (!(error instanceof ValidationError)) throw error;
        counts.refused++;
        warn(`${location}: ${error.message}`);
      }
    }
  };
  await Promise.all(Array.from({ length: CALLS_AT_ONCE }, save));
  return counts;
}
