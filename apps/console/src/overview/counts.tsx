import type { ProjectCounts } from '@sendwell/store/overview/by-project';
import type { ComponentChildren } from 'preact';
import { type Query, withQuery } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Dialog } from '../ui/dialog.tsx';
import { count, sentence } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import type { OverviewData } from './data.ts';

/** A view of the Deliveries page. */
export type Counted = 'succeeded' | 'failed' | 'retrying' | 'queued' | 'delivering' | 'scheduled';

interface Props {
  data: OverviewData;
  status: Counted;
  children: ComponentChildren;
}

/** Leads to the deliveries that a count stands for. What has ended is counted in the range, and the rest as it is now. */
export function CountLink({ data, status, filter, children }: Props & { filter?: Query }) {
  const completed_after = status === 'succeeded' || status === 'failed' ? data.since : undefined;
  return (
    <a class="count" href={useApp().href('/deliveries', { ...filter, status, completed_after })}>
      {children}
    </a>
  );
}

function ByProject({ data, status }: Omit<Props, 'children'>) {
  const path = withQuery('/overview/projects', { range: useApp().query.range, status });
  return (
    <Dialog title={`${sentence(status)}, by project`}>
      <Loaded reading={useRead<{ items: ProjectCounts[] }>(path, { everyMs: 0 })}>
        {({ items }) =>
          items.length === 0 ? (
            <p class="muted">No project has any.</p>
          ) : (
            <ul>
              {items.map((project) => (
                <li key={project.id} class="card-row">
                  <CountLink data={data} status={status} filter={{ project: project.id }}>
                    {project.name}
                  </CountLink>
                  {count(project.count)}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Dialog>
  );
}

/** Deliveries are listed by project, so a total of all projects first opens its parts. */
export function Total(props: Props) {
  const { showDialog } = useApp();
  if (!props.data.deliverers) return <CountLink {...props} />;
  return (
    <button class="count" onClick={() => showDialog(<ByProject {...props} />)}>
      {props.children}
    </button>
  );
}
