import type { payloadObject, responseObject } from '@sendwell/core/requests/objects';
import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { call, parseJson, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { ActionButton } from '../ui/buttons.tsx';
import { plural } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Facts } from '../ui/values.tsx';

type Payload = Pick<Shape<typeof payloadObject>, 'body_base64'>;

function orUndefined(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** `text` is undefined unless the body is UTF-8, and `indented` unless it is also JSON. */
function decode({ body_base64 }: Payload) {
  const bytes = Uint8Array.from(atob(body_base64), (char) => char.charCodeAt(0));
  const text = orUndefined(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  return { size: bytes.length, text, indented: text && orUndefined(() => JSON.stringify(parseJson(text), null, 2)) };
}

export function Body({ id, payload }: { id: string; payload: Payload }) {
  const { size, text, indented } = useMemo(() => decode(payload), [payload]);
  const [isIndented, setIndented] = useState(true);
  if (size === 0) return <p class="card-row muted">There is no body.</p>;
  return (
    <>
      {text !== undefined && (
        <pre tabIndex={0} aria-label="Body">
          {(isIndented && indented) || text}
        </pre>
      )}
      <div class="card-row">
        <span class="muted">
          {plural(size, 'byte')}
          {text === undefined && ', which are not UTF-8 text'}
        </span>
        {indented && (
          <label class="check">
            <input type="checkbox" checked={isIndented} onChange={() => setIndented(!isIndented)} /> Indent
          </label>
        )}
        <a href={`data:application/octet-stream;base64,${payload.body_base64}`} download={id}>
          Download
        </a>
      </div>
    </>
  );
}

interface AuditedProps<Data> {
  title: string;
  path: string;
  children: (data: Data) => ComponentChildren;
}

/** Reads only when asked, and only once, because each read is listed in the audit. */
function AuditedCard<Data>({ title, path, children }: AuditedProps<Data>) {
  const { scoped } = useApp();
  const [data, setData] = useState<Data>();
  const read = () => call<Data>('GET', scoped(path)).then(setData);
  return (
    <Card title={title}>
      {data ? (
        children(data)
      ) : (
        <div class="card-row">
          <span class="muted">Reading it is recorded on the Audit page.</span>
          <ActionButton scope="read" action={read}>
            Show {title.toLowerCase()}
          </ActionButton>
        </div>
      )}
    </Card>
  );
}

export const PayloadCard = ({
  id,
  of = 'requests',
}: {
  id: string;
  of?: 'requests' | 'events' | 'qstash/messages';
}) => (
  <AuditedCard<Payload> title="Payload" path={`/${of}/${id}/payload`}>
    {(payload) => <Body id={id} payload={payload} />}
  </AuditedCard>
);

export const ResponseCard = ({ id }: { id: string }) => (
  <AuditedCard<Shape<typeof responseObject>> title="Response" path={`/requests/${id}/response`}>
    {(response) => (
      <>
        <Facts
          of={{
            Status: response.status,
            Truncated: response.truncated && 'The body was longer than 64 KB, or broke off',
            ...response.headers,
          }}
        />
        <Body id={`${id}-response`} payload={response} />
      </>
    )}
  </AuditedCard>
);
