import type { JobDetail } from '@sendwell/core/jobs/schemas';
import type { DeliveryDetail } from '@sendwell/core/requests/objects';
import { AlertCard } from '../alerts/alerts.tsx';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Chain } from '../jobs/chain.tsx';
import { JobCards } from '../jobs/detail.tsx';
import { EnqueueJob } from '../jobs/enqueue.tsx';
import { DeleteDeadMessage } from '../qstash/dead-letters.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { duration, plural } from '../ui/format.ts';
import { Card, Heading, MetadataCard, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Badge, Facts, When } from '../ui/values.tsx';
import { DeliveryActions, Move } from './actions.tsx';
import { advise } from './explain.ts';
import { IdLink } from './id-link.tsx';
import { isOfRun } from './kinds.ts';
import { PayloadCard, ResponseCard } from './payload.tsx';
import { nameOf, Origin, shownStatus } from './rows.tsx';
import { LastStep, Timeline } from './timeline.tsx';
import { WhyWaiting } from './waiting.tsx';

type Props = { delivery: DeliveryDetail };

const REFRESH = { everyMs: 2000 };

function Diagnosis({ delivery }: Props) {
  const { href } = useApp();
  const { kind, status, url, endpoint_id } = delivery;
  if (!delivery.failing) return null;
  const alike = kind === 'alert' ? { kind } : endpoint_id ? { endpoint_id } : { host: new URL(url).host };
  return (
    <Notice
      tone={status === 'failed' ? 'bad' : 'warn'}
      title={delivery.error_message ?? delivery.last_error ?? 'Failed'}
    >
      {advise(delivery)}{' '}
      <a href={href('/deliveries', { status: 'failing', ...alike })}>See all that is failing there</a>
    </Notice>
  );
}

const withStatus = ({ id, status }: { id: string; status: string }) => (
  <p key={id}>
    <IdLink id={id} /> <Badge status={status} />
  </p>
);

/** Without this mark, a failure that was replayed looks as if it still needed a replay. */
const Replayed = ({ delivery: { replays } }: Props) =>
  replays.length === 0 ? null : (
    <Notice tone="info" title={`It has been replayed ${plural(replays.length, 'time')}`}>
      {withStatus(replays.at(-1)!)}
    </Notice>
  );

const OWNERS: Record<string, string> = { run: 'Run', event: 'Event', schedule: 'Schedule', delivery: 'Reports on' };

function Details({ delivery }: Props) {
  const { href } = useApp();
  const { kind, queue, backoff, belongs_to, endpoint_id, api_key_id, replays, callbacks } = delivery;
  const hasOwnQueue = !endpoint_id && (kind === 'request' || kind === 'message');
  return (
    <Card title="Details">
      <Facts
        of={{
          Id: <code>{delivery.id}</code>,
          ...(belongs_to && { [OWNERS[belongs_to.type]!]: <IdLink id={belongs_to.id} /> }),
          Endpoint: endpoint_id && <IdLink id={endpoint_id} />,
          Queue: hasOwnQueue && <a href={href('/deliveries', { queue })}>{queue}</a>,
          Tenant: delivery.tenant,
          'API key': api_key_id && (
            <a href={href('/deliveries', { api_key_id })}>
              <code>{api_key_id}</code>
            </a>
          ),
          Trace: delivery.trace_id && <code>{delivery.trace_id}</code>,
          'Replay of': delivery.replayed_from_request_id && <IdLink id={delivery.replayed_from_request_id} />,
          Replays: replays.length > 0 && replays.map(withStatus),
          Callbacks: callbacks.length > 0 && callbacks.map(withStatus),
          'Scheduled for': delivery.scheduled_at && <When at={delivery.scheduled_at} />,
          Expires: delivery.expires_at && <When at={delivery.expires_at} />,
          Attempts: `${delivery.attempt_count} of ${delivery.max_attempts}`,
          Timeout: `${delivery.timeout_seconds} s`,
          // QStash and Workflow have a formula of their own.
          Backoff:
            !kind.startsWith('message') &&
            !isOfRun(kind) &&
            `${duration(backoff.initial_ms)} to ${duration(backoff.max_ms)}`,
          Priority: delivery.priority || null,
          'Dedupe key': delivery.dedupe_key,
          'Concurrency key': delivery.concurrency_key,
          'Content type': delivery.content_type,
          Headers: Object.keys(delivery.headers).join(', '),
          Callback: delivery.callback_url,
          'On failure': delivery.failure_callback_url,
        }}
      />
    </Card>
  );
}

const hasKeptResponse = ({ keep_response, attempts }: DeliveryDetail) =>
  keep_response && attempts.some((attempt) => attempt.response_status_code !== null);

function Page({ delivery }: Props) {
  const { scoped, can } = useApp();
  const { id, kind, status, alert } = delivery;
  const job = useRead<JobDetail>(kind === 'job' ? scoped(`/jobs/${id}`) : undefined, REFRESH).data?.job;
  const name = nameOf(delivery);
  return (
    <>
      <Heading
        parent={['Deliveries', '/deliveries']}
        title={name ?? delivery.url}
        method={name ? undefined : delivery.method}
        status={shownStatus(delivery)}
        about={<Origin row={delivery} />}
      >
        {job && (
          <DialogButton scope="send" dialog={<EnqueueJob parent={job} />}>
            Enqueue a child…
          </DialogButton>
        )}
        {kind === 'request' && delivery.waiting && (
          <DialogButton dialog={<Move request={delivery} />}>Move…</DialogButton>
        )}
        {kind === 'message' && status === 'failed' && <DeleteDeadMessage message={delivery} />}
        {!(status === 'delivering' && delivery.cancel_requested) && <DeliveryActions delivery={delivery} isOpen />}
      </Heading>
      <Diagnosis delivery={delivery} />
      <Replayed delivery={delivery} />
      <WhyWaiting waiting={delivery.waiting} queue={delivery.queue} />
      <div class="split">
        <div class="stack">
          {alert && <AlertCard alert={alert} />}
          <Timeline createdAt={delivery.created_at} attempts={delivery.attempts}>
            <LastStep request={delivery} />
          </Timeline>
          {job && <Chain job={job} />}
          {kind === 'request' && can('payloads') && <PayloadCard id={id} />}
          {kind === 'message' && can('payloads') && <PayloadCard id={id} of="qstash/messages" />}
          {hasKeptResponse(delivery) && (can('manage') || can('payloads')) && (
            <ResponseCard key={delivery.updated_at} id={id} />
          )}
        </div>
        <div class="stack">
          <Details delivery={delivery} />
          {job && <JobCards job={job} />}
          {!alert && <MetadataCard metadata={delivery.metadata} />}
        </div>
      </div>
    </>
  );
}

export const DeliveryPage = ({ id }: { id: string }) => (
  <Loaded reading={useRead<DeliveryDetail>(useApp().scoped(`/deliveries/${id}`), REFRESH)}>
    {(delivery) => <Page delivery={delivery} />}
  </Loaded>
);
