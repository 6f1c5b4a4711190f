import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DeliveriesCard } from '../deliveries/rows.tsx';
import { QstashScheduleForm } from '../qstash/schedule-form.tsx';
import { DialogButton, PauseButton, PostButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { moment, period } from '../ui/format.ts';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Ago, Facts, Url, When } from '../ui/values.tsx';
import { MISSED_RUNS, OVERLAP, ScheduleForm } from './form.tsx';
import { LastRun, Timing } from './list.tsx';
import type { Schedule } from './model.ts';
import { useRuns, zoneOf } from './timing-fields.tsx';

type Props = { schedule: Schedule };

/** The stored next run, and those that the scheduler's own calendar puts after it. */
function NextRuns({ schedule: { timing, next_run_at: after } }: Props) {
  const reading = useRuns(after ? timing : undefined, { after: after!, count: 4 });
  if (!after) return <Empty title="None is planned" />;
  return (
    <Loaded reading={reading}>
      {({ runs }) => (
        <ol>
          {[after, ...runs].map((at) => (
            <li key={at} class="card-row">
              {moment(at, zoneOf(timing))}{' '}
              <span class="muted">
                <Ago at={at} />
              </span>
            </li>
          ))}
        </ol>
      )}
    </Loaded>
  );
}

const Delete = ({ schedule }: Props) => (
  <DeleteDialog name={schedule.name} path={`/schedules/${schedule.id}`} leadsTo="/schedules">
    It will never run again. This cannot be undone.
  </DeleteDialog>
);

function Details({ schedule }: Props) {
  const { href } = useApp();
  const { request, job } = schedule;
  return (
    <Card title="Details">
      <Facts
        of={{
          Id: <code>{schedule.id}</code>,
          Key: schedule.key,
          Timing: <Timing timing={schedule.timing} />,
          'Missed runs': MISSED_RUNS[schedule.missed_runs],
          Overlap: OVERLAP[schedule.overlap],
          'Last run': <LastRun {...schedule} />,
          Request: request && <Url url={`${request.method} ${request.url ?? request.path ?? ''}`} />,
          Endpoint: request?.endpoint,
          'Publishes to': schedule.kind === 'message' && schedule.url,
          Queue: request?.queue,
          Attempts: request?.retry !== undefined && `Up to ${request.retry + 1}`,
          Responses: request?.keep_response && 'Kept',
          'Expires after':
            typeof request?.expires_after === 'number' ? period(request.expires_after) : request?.expires_after,
          Headers: request && Object.keys(request.headers).join(', '),
          Job: job && (
            <a href={href('/deliveries', { kind: 'job', operation_id: job.operation_id })}>{job.operation_id}</a>
          ),
          User: job?.user_id,
          Created: <When at={schedule.created_at} />,
        }}
      />
    </Card>
  );
}

export function ScheduleDetail({ id }: { id: string }) {
  const path = `/schedules/${id}`;
  return (
    <Loaded reading={useRead<Schedule>(useApp().scoped(path))}>
      {(schedule) => (
        <>
          <Heading parent={['Schedules', '/schedules']} title={schedule.name} status={schedule.status}>
            <DialogButton dialog={<Delete schedule={schedule} />}>Delete…</DialogButton>
            <PauseButton path={path} name={schedule.name} paused={schedule.status === 'paused'} />
            {schedule.kind === 'message' ? (
              <DialogButton dialog={<QstashScheduleForm schedule={schedule} />}>Edit…</DialogButton>
            ) : (
              <>
                <DialogButton dialog={<ScheduleForm schedule={schedule} />}>Edit…</DialogButton>
                <PostButton path={`${path}/trigger`} done={`Triggered ${schedule.name}`}>
                  Run now
                </PostButton>
              </>
            )}
          </Heading>
          <div class="split">
            <div class="stack">
              <Card
                title="Next runs"
                aside={<span class="muted">In {zoneOf(schedule.timing) ?? 'your time zone'}</span>}
              >
                <NextRuns schedule={schedule} />
              </Card>
              <DeliveriesCard
                title="Recent runs"
                filter={{ kind: schedule.kind, schedule_id: schedule.id }}
                empty="No runs to show"
              />
            </div>
            <Details schedule={schedule} />
          </div>
        </>
      )}
    </Loaded>
  );
}
