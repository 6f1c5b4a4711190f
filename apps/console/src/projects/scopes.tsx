import { DEFAULT_SCOPES, type Scope, SCOPES } from '@sendwell/core/projects/scopes';
import { Checkbox } from '../ui/fields.tsx';
import type { Values } from '../ui/form.ts';

const MEANINGS: Record<Scope, string> = {
  send: 'Create requests, jobs and messages.',
  read: 'See lists and details, without bodies or secrets. Log in to this console.',
  manage: 'Cancel, replay, change schedules and queues, and see signing secrets.',
  payloads: "Read the bodies of requests. Each read is listed in the project's audit.",
};

export const chosenScopes = (values: Values) => SCOPES.filter((scope) => values[scope]);

export const ScopeFields = () => (
  <fieldset class="options">
    <legend>Scopes</legend>
    {SCOPES.map((scope) => (
      <Checkbox
        key={scope}
        name={scope}
        label={scope}
        hint={MEANINGS[scope]}
        initial={DEFAULT_SCOPES.includes(scope)}
      />
    ))}
  </fieldset>
);
