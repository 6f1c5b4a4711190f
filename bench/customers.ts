import { erasing, recovering } from './customers/backlog.ts';
import { signatureCost, statsCost } from './customers/costs.ts';
import { search, stats } from './customers/reads.ts';
import { suiteOf } from './harness.ts';

export default suiteOf({ signature: signatureCost, counting: statsCost, stats, search, recovering, erasing });
