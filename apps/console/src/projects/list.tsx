import { type Page, withQuery } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { plural } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, PagedTable, RowLink } from '../ui/table.tsx';
import { None } from '../ui/values.tsx';
import { type Project, ProjectForm } from './forms.tsx';
import { type Usage, usagePath, Use } from './usage.tsx';

/** Each row reads its own usage. */
const PAGE_SIZE = 20;

function MonthlyUse({ id }: { id: string }) {
  const { data } = useRead<Usage>(usagePath(id));
  return data ? <Use of={data.monthly_requests} /> : <None />;
}

export function ProjectList() {
  const { query, href } = useApp();
  const reading = useRead<Page<Project>>(withQuery('/admin/projects', { ...query, limit: PAGE_SIZE }));
  const columns: Column<Project>[] = [
    {
      title: 'Name',
      cell: ({ id, name }) => <RowLink href={href(`/projects/${id}`, { project: id })}>{name}</RowLink>,
    },
    { title: 'Id', width: 250, cell: ({ id }) => <code class="muted">{id}</code> },
    { title: 'Requests this month', width: 300, cell: ({ id }) => <MonthlyUse id={id} /> },
    { title: 'History', width: 100, right: true, cell: ({ plan }) => plural(plan.history_retention_days, 'day') },
    CREATED_COLUMN,
  ];
  return (
    <>
      <Heading title="Projects" about="Each has its own keys, secrets, queues and plan.">
        <DialogButton primary dialog={<ProjectForm />}>
          New project…
        </DialogButton>
      </Heading>
      <FilterBar statuses={[]} labels={{ q: 'Name or id' }} />
      <PagedTable
        reading={reading}
        columns={columns}
        keyOf={(row) => row.id}
        empty={<Empty title="There is no project yet">Create one to get an API key.</Empty>}
      />
    </>
  );
}
