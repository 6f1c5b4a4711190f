import type { RequestDetail } from '@sendwell/core/requests/objects';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { duration, plural } from '../ui/format.ts';
import { Card, Heading, MetadataCard, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Badge, Facts, When } from '../ui/values.tsx';
import { DeliveryActions } from './actions.tsx';
import { advise } from './explain.ts';
import { IdLink } from './id-link.tsx';
import { ALL_KINDS, type Kind, KINDS } from './kinds.ts';
import { PayloadCard, ResponseCard } from './payload.tsx';
import { LastStep, Timeline } from './timeline.tsx';
import { WhyWaiting } from './waiting.tsx';

type Props = { kind: Kind; request: RequestDetail };

function Diagnosis({ kind, request }: Props) {
  const { href } = useApp();
  const { host } = new URL(request.url);
  const last = request.attempts.at(-1);
  const isRetrying = request.next_attempt_at && last?.retry;
  if (request.status !== 'failed' && !isRetrying) return null;
  return (
    <Notice tone={isRetrying ? 'warn' : 'bad'} title={request.error_message ?? last?.error_message ?? 'Failed'}>
      {advise(request.failure_reason, request.response_status)}{' '}
      <a href={href(kind.path, { status: 'failed', host })}>All failures at {host}</a>
    </Notice>
  );
}

/** Without this mark, a failure that was replayed looks as if it still needed a replay. */
function Replayed({ request: { replays } }: Props) {
  const latest = replays.at(-1);
  if (!latest) return null;
  return (
    <Notice tone="info" title={`It has been replayed ${plural(replays.length, 'time')}`}>
      The latest replay is <IdLink id={latest.id} /> <Badge status={latest.status} />
    </Notice>
  );
}

function Details({ kind, request }: Props) {
  const { href } = useApp();
  const { queue, backoff, metadata } = request;
  const isRequest = kind === KINDS.req;
  const reportsOn = kind === KINDS.cbk && typeof metadata.request_id === 'string' && metadata.request_id;
  const hasCallbacks = request.callback_url || request.failure_callback_url;
  return (
    <Card title="Details">
      <Facts
        of={{
          Id: <code>{request.id}</code>,
          Queue: !request.endpoint_id && (isRequest ? <a href={href(kind.path, { queue })}>{queue}</a> : queue),
          Endpoint: request.endpoint_id && <IdLink id={request.endpoint_id} />,
          Event: request.event_id && <IdLink id={request.event_id} />,
          'Event type': request.event_type,
          Tenant: request.tenant,
          'Replay of': request.replayed_from_request_id && <IdLink id={request.replayed_from_request_id} />,
          Replays:
            request.replays.length > 0 &&
            request.replays.map(({ id, status }) => (
              <p key={id}>
                <IdLink id={id} /> <Badge status={status} />
              </p>
            )),
          'Reports on': reportsOn && <IdLink id={reportsOn} />,
          Schedule: request.schedule_id && <IdLink id={request.schedule_id} />,
          'Scheduled for': request.scheduled_at && <When at={request.scheduled_at} />,
          Expires: request.expires_at && <When at={request.expires_at} />,
          Attempts: `${request.attempt_count} of ${request.max_attempts}`,
          Timeout: `${request.timeout_seconds} s`,
          Backoff:
            (isRequest || kind === KINDS.cbk) && `${duration(backoff.initial_ms)} to ${duration(backoff.max_ms)}`,
          Priority: request.priority || null,
          'Dedupe key': request.dedupe_key,
          'Concurrency key': request.concurrency_key,
          'Content type': request.content_type,
          Headers: Object.keys(request.headers).join(', '),
          Callback: request.callback_url,
          'On failure': request.failure_callback_url,
          Callbacks: hasCallbacks && (
            <a href={href('/callbacks', { 'metadata.request_id': request.id })}>Those of this request</a>
          ),
        }}
      />
    </Card>
  );
}

const hasKeptResponse = ({ keep_response, attempts }: RequestDetail) =>
  keep_response && attempts.some((attempt) => attempt.response_status_code !== null);

export function DeliveryDetail({ kind, id }: { kind: Kind; id: string }) {
  const { scoped, can } = useApp();
  const reading = useRead<RequestDetail>(scoped(`/deliveries/${id}`), { everyMs: 2000 });
  return (
    <Loaded reading={reading}>
      {(request) => (
        <>
          <Heading parent={[kind.title, kind.path]} title={request.url} method={request.method} status={request.status}>
            {/* Only its run or its cause decides whether a step or an alert is sent. */}
            {kind !== ALL_KINDS && <DeliveryActions kind={kind} request={request} />}
          </Heading>
          <Diagnosis kind={kind} request={request} />
          <Replayed kind={kind} request={request} />
          <WhyWaiting waiting={request.waiting} />
          <div class="split">
            <div class="stack">
              <Timeline createdAt={request.created_at} attempts={request.attempts}>
                <LastStep request={request} />
              </Timeline>
              {kind === KINDS.req && can('payloads') && <PayloadCard id={id} />}
              {kind === KINDS.msg && can('payloads') && <PayloadCard id={id} of="qstash/messages" />}
              {hasKeptResponse(request) && (can('manage') || can('payloads')) && (
                <ResponseCard key={request.updated_at} id={id} />
              )}
            </div>
            <div class="stack">
              <Details kind={kind} request={request} />
              <MetadataCard metadata={request.metadata} />
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
