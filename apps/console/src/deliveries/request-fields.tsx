import type { ScheduleDetail } from '@sendwell/core/schedules/schemas';
import type { ComponentChildren } from 'preact';
import { BodyFields, Checkbox, Field, HeadersField, JsonField, MethodSelect } from '../ui/fields.tsx';

interface Props {
  /** The prefix of each field's name in the API's body. */
  prefix?: string;
  initial?: ScheduleDetail['request'];
  /** Further options. */
  children?: ComponentChildren;
}

const BODY_FORMATS = { body: 'JSON', raw_body: 'Text', raw_body_base64: 'Base64' };

type JsonProps = { prefix?: string; stored?: object };

export const BackoffField = ({ prefix = '', stored }: JsonProps) => (
  <JsonField name={`${prefix}backoff`} label="Backoff" stored={stored} placeholder='{"initial_ms": 5000}' />
);

export const MetadataField = ({ prefix = '', stored }: JsonProps) => (
  <JsonField name={`${prefix}metadata`} label="Metadata" stored={stored} placeholder='{"order": 42}' />
);

/** What to send and how, for a request or a schedule. */
export function RequestFields({ prefix = '', initial, children }: Props) {
  const text = (name: keyof NonNullable<Props['initial']>, label: string) => (
    <Field name={prefix + name} label={label} initial={initial?.[name] as string} />
  );
  const number = (name: string, label: string, value: number | null | undefined, placeholder: string) => (
    <Field name={prefix + name} label={label} initial={value} placeholder={placeholder} format="number" />
  );
  return (
    <>
      <Field name={`${prefix}url`} label="URL" initial={initial?.url} placeholder="https://example.com/hook" />
      <BodyFields label="Body" prefix={prefix} formats={BODY_FORMATS} stored={initial}>
        <MethodSelect name={`${prefix}method`} initial={initial?.method} />
      </BodyFields>
      <HeadersField name={`${prefix}headers`} stored={initial?.headers} />
      <details>
        <summary>More options</summary>
        <div class="pair">
          {children}
          {text('endpoint', 'Or a saved endpoint')}
          {text('path', 'Path under the endpoint')}
          {text('queue', 'Queue')}
          {text('content_type', 'Content type')}
          {number('max_attempts', 'Attempts', initial?.retry === undefined ? null : initial.retry + 1, '10')}
          {number('timeout_seconds', 'Timeout, in seconds', initial?.timeout_seconds, '30')}
          {number('priority', 'Priority', initial?.priority, '0')}
          {text('dedupe_key', 'Dedupe key')}
          {text('concurrency_key', 'Concurrency key')}
          {text('callback_url', 'Callback')}
          {text('failure_callback_url', 'Callback on failure')}
          <BackoffField prefix={prefix} stored={initial?.backoff} />
          <MetadataField prefix={prefix} stored={initial?.metadata} />
        </div>
        <Checkbox name={`${prefix}keep_response`} label="Keep the last response" initial={initial?.keep_response} />
      </details>
    </>
  );
}
