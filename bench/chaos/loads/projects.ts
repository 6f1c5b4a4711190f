import { submit, submitUntilAccepted, itemFor } from '../calls.ts';
import type { Load } from './load.ts';

const PROJECTS = 40;
const AT_ONCE = 8;

/** Single calls of several projects that reach one api together, and so share a commit. */
export const projects: Load = async (rig) => {
  const apiKeys: string[] = [];
  const asAdmin = { authorization: `Bearer ${rig.env.SENDWELL_ADMIN_TOKEN}` };
  while (apiKeys.length < PROJECTS) {
    const created = rig.apis[0]!.client.call<{ api_key: string }>(
      'POST',
      '/v1/admin/projects',
      { name: 'other' },
      asAdmin,
    );
    apiKeys.push((await created).api_key);
  }
  return {
    weight: 40,
    offer(random) {
      const api = random.below(2);
      const calls = Array.from({ length: AT_ONCE }, () => {
        const item = { ...itemFor(rig), apiKey: apiKeys[random.below(PROJECTS)] };
        return (random.below(2) ? submit : submitUntilAccepted)(rig, api, [item]);
      });
      return { size: AT_ONCE, done: Promise.all(calls) };
    },
  };
};
