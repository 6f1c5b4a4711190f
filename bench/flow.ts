import { bulk, heldWork } from './flow/backlog.ts';
import { burst, hangingHosts, slowHosts } from './flow/fairness.ts';
import { parallelism, rates } from './flow/limits.ts';
import type { Suite } from './harness.ts';

export default (async (options) => {
  for (const part of [rates, parallelism, hangingHosts, burst, slowHosts, heldWork, bulk]) await part(options);
}) satisfies Suite;
