import { bulk, heldWork } from './flow/backlog.ts';
import { burst, hangingHosts, slowHosts } from './flow/fairness.ts';
import { parallelism, rates } from './flow/limits.ts';
import { suiteOf } from './harness.ts';

export default suiteOf({
  rates,
  parallelism,
  'hanging-hosts': hangingHosts,
  burst,
  'slow-hosts': slowHosts,
  'held-work': heldWork,
  bulk,
});
