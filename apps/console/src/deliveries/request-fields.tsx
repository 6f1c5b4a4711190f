import { METHODS } from '@sendwell/core/delivery/model';
import type { ScheduleDetail } from '@sendwell/core/schedules/schemas';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { Checkbox, Field, HeadersField, JsonField, Select } from '../ui/fields.tsx';

interface Props {
  /** The prefix of each field's name in the API's body. */
  prefix?: string;
  initial?: ScheduleDetail['request'];
  /** Further options. */
  children?: ComponentChildren;
}

const BODY_FIELDS = { body: 'JSON', raw_body: 'Text', raw_body_base64: 'Base64' };
type BodyField = keyof typeof BODY_FIELDS;

type JsonProps = { prefix?: string; stored?: object };

export const BackoffField = ({ prefix = '', stored }: JsonProps) => (
  <JsonField name={`${prefix}backoff`} label="Backoff" stored={stored} placeholder='{"initial_ms": 5000}' />
);

export const MetadataField = ({ prefix = '', stored }: JsonProps) => (
  <JsonField name={`${prefix}metadata`} label="Metadata" stored={stored} placeholder='{"order": 42}' />
);

/** What to send and how, for a request or a schedule. */
export function RequestFields({ prefix = '', initial, children }: Props) {
  const stored = (['raw_body', 'raw_body_base64'] as const).find((name) => initial?.[name] !== undefined);
  const [bodyField, setBodyField] = useState<BodyField>(stored ?? 'body');
  const text = (
    name:
      | 'endpoint'
      | 'path'
      | 'content_type'
      | 'queue'
      | 'dedupe_key'
      | 'concurrency_key'
      | 'callback_url'
      | 'failure_callback_url',
    label: string,
  ) => <Field name={prefix + name} label={label} initial={initial?.[name]} />;
  const number = (name: string, label: string, value: number | null | undefined, placeholder: string) => (
    <Field name={prefix + name} label={label} initial={value} placeholder={placeholder} format="number" />
  );
  return (
    <>
      <Field name={`${prefix}url`} label="URL" initial={initial?.url} placeholder="https://example.com/hook" />
      <div class="pair">
        <Select
          name={`${prefix}method`}
          label="Method"
          options={Object.fromEntries(METHODS.map((method) => [method, method]))}
          initial={initial?.method ?? 'POST'}
        />
        <Select
          label="Format"
          options={BODY_FIELDS}
          initial={stored}
          onChange={(name) => setBodyField(name as BodyField)}
        />
      </div>
      {bodyField === 'body' ? (
        <JsonField name={`${prefix}body`} label="Body" rows={3} stored={initial?.body} />
      ) : (
        <Field
          key={bodyField}
          name={prefix + bodyField}
          label="Body"
          rows={3}
          format="raw"
          initial={initial?.[bodyField]}
        />
      )}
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
