// Whoever knows a webhook's id can call it and move its run on, so only keys that may notify a run are shown it.
import { allows, NOTIFY_SCOPES, type Scope } from '@sendwell/core/projects/scopes';
import { REDACTED } from '../../protocol/redaction.ts';
import type { Run } from './model.ts';

/** An id that the SDK made, in a webhook's URL. It may be another run's, such as one that a parent has passed on. */
const ID_IN_URL = /(\/workflows\/hooks\/[^\s"]{1,600}?\/)evt_[\w-]+/g;

const escaped = (text: string) => text.replace(/[^\w]/g, '\\$&');

/** A view of the run, with those ids hidden wherever its steps have put them. */
export function hideWebhooks<View>(view: View, { data }: Run, scopes: readonly Scope[]): View {
  if (allows(scopes, NOTIFY_SCOPES)) return view;
  const ownIds = data.webhooks && new RegExp(data.webhooks.map(escaped).join('|'), 'g');
  const hide = (text: string) => (ownIds ? text.replace(ownIds, REDACTED) : text).replace(ID_IN_URL, `$1${REDACTED}`);
  return JSON.parse(JSON.stringify(view), (_name, value: unknown) =>
    typeof value === 'string' ? hide(value) : value,
  ) as View;
}
