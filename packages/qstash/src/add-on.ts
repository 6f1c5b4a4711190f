import type { AddOn, Services } from '@sendwell/http/add-on';
import { messagePolicy } from './policy.ts';
import { newSigningKeys } from './protocol/signing-keys.ts';
import { queueFamilies } from './routes/console/lists.ts';
import { mountQstash } from './routes/mount.ts';
import { SCHEDULE_API } from './routes/schedules.ts';
import { LOCATORS } from './store/locators.ts';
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
    newSecrets: newSigningKeys,
    mount: mountQstash,
    queueFamilies: queueFamilies(store),
    locators: LOCATORS,
    scheduleApi: SCHEDULE_API,
    scheduleReaders: (sql) => ({ message: messageRuns(sql) }),
    prune: pruneRuns,
  };
}
