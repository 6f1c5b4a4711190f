import { DEFAULT_SCOPES, type Scope, SCOPES } from '@sendwell/core/projects/scopes';
import type { Fields } from '../ui/dialog.tsx';

const MEANINGS: Record<Scope, string> = {
  send: 'Create requests, jobs and messages.',
  read: 'See lists and details, without bodies or secrets. Log in to this console.',
  manage: 'Cancel, replay, change schedules and queues, and see signing secrets.',
  payloads: "Read the bodies of requests. Each read is listed in the project's audit.",
};

export const chosenScopes = (fields: Fields) => SCOPES.filter((scope) => fields[scope]);

export const ScopeFields = () => (
  <fieldset class="options">
    <legend>Scopes</legend>
    {SCOPES.map((scope) => (
      <label key={scope} class="check">
        <input type="checkbox" name={scope} defaultChecked={DEFAULT_SCOPES.includes(scope)} />
        <code>{scope}</code>
        <small>{MEANINGS[scope]}</small>
      </label>
    ))}
  </fieldset>
);
