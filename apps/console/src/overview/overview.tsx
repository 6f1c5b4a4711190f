import { useApp } from '../app/context.ts';
import { withQuery } from '../app/api.ts';
import { useRead } from '../app/use-read.ts';
import { duration } from '../ui/format.ts';
import { Choices, Heading, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Charts } from './charts.tsx';
import type { OverviewData } from './data.ts';
import { DelivererHealth, DestinationHealth } from './health.tsx';

const LATE_MS = 60_000;

function Troubles({ data: { gauges, deliverers, is_redis_ready } }: { data: OverviewData }) {
  const isStopped = deliverers?.every(({ is_live }) => !is_live);
  return (
    <>
      {isStopped && (
        <Notice tone="bad" title="No deliverer is running">
          Work is accepted and kept, but nothing is sent. Start <code>sendwell deliverer</code>.
        </Notice>
      )}
      {is_redis_ready === false && (
        <Notice tone="warn" title="Redis is unreachable">
          Deliveries go on from Postgres, a little later than usual. Nothing is lost.
        </Notice>
      )}
      {!isStopped && gauges.oldest_due_ms > LATE_MS && (
        <Notice tone="warn" title={`Work has been due for ${duration(gauges.oldest_due_ms)}`}>
          Look for a held destination{deliverers && ' or full deliverers'} below, and then at the limits of your queues.
        </Notice>
      )}
    </>
  );
}

export function Overview({ ofProject }: { ofProject?: boolean }) {
  const { scoped, query } = useApp();
  const path = (ofProject ? scoped : withQuery)('/overview', { range: query.range });
  const reading = useRead<OverviewData>(path, { everyMs: 3000 });
  return (
    <>
      <Heading
        title="Overview"
        about={`${ofProject ? 'This project' : 'All projects'}, live. Each count leads to its deliveries.`}
      >
        <Choices name="range" labels={{ '15m': '15 min', '': '1 hour', '24h': '24 hours' }} />
      </Heading>
      <Loaded reading={reading}>
        {(data) => (
          <>
            <Troubles data={data} />
            <Charts data={data} />
            <DestinationHealth data={data} />
            {data.deliverers && <DelivererHealth deliverers={data.deliverers} />}
          </>
        )}
      </Loaded>
    </>
  );
}
