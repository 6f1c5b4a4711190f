import type { AddOn, Services } from '@sendwell/http/add-on';
import { messagePolicy } from './policy.ts';
import { queueFamilies } from './routes/console/lists.ts';
import { mountQstash } from './routes/mount.ts';
import { messageRuns } from './store/occurrence.ts';
import { messageReplayRules } from './store/replay-rules.ts';
import { stepPolicy } from './workflow/policy.ts';
import { pruneRuns } from './workflow/store/prune.ts';

/** QStash's API under /v2, and Upstash Workflow. */
export function qstashAddOn({ store }: Services): AddOn {
  const step = stepPolicy(store);
  return {
    policies: {
      message: { ...messagePolicy, ...messageReplayRules },
      message_callback: messagePolicy,
      step,
      step_callback: step,
    },
    mount: mountQstash,
    queueFamilies: queueFamilies(store),
    scheduleReaders: (sql) => ({ message: messageRuns(sql) }),
    prune: pruneRuns,
  };
}
