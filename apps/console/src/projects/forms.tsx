import type { projectObject } from '@sendwell/core/projects/schemas';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { Dialog, Field, type Fields, numberOrNull } from '../ui/dialog.tsx';

export type Project = Shape<typeof projectObject>;

export const NewKey = ({ secret }: { secret: string }) => (
  <Dialog title="Copy the API key">
    <p>This is the only time that it is shown. Only its hash is kept.</p>
    <input
      class="secret"
      aria-label="API key"
      value={secret}
      readOnly
      onFocus={({ currentTarget }) => currentTarget.select()}
    />
  </Dialog>
);

/** Creates a project, or changes the one given. */
export function ProjectForm({ project }: { project?: Project }) {
  const { report } = useApp();

  async function submit({ name, requests, schedules, calls, days }: Fields) {
    // The plan shows the retention setting in place of "no limit", and must go on following it unless this is changed.
    const isSameHistory = numberOrNull(days) === project?.plan.history_retention_days;
    const history_retention_days = isSameHistory ? undefined : numberOrNull(days);
    const body = {
      name,
      plan: {
        monthly_requests: numberOrNull(requests),
        max_schedules: numberOrNull(schedules),
        calls_per_second: numberOrNull(calls),
        history_retention_days,
      },
    };
    const [method, path] = project ? ['PATCH', `/admin/projects/${project.id}`] : ['POST', '/admin/projects'];
    const { api_key } = await call<{ api_key?: string }>(method, path, { body });
    report(`Saved ${name}`);
    return api_key && <NewKey secret={api_key} />;
  }

  return (
    <Dialog title={project ? 'Name and plan' : 'New project'} confirm={project ? 'Save' : 'Create'} submit={submit}>
      <Field name="name" label="Name" initial={project?.name} required />
      <div class="pair">
        <Field
          name="requests"
          label="Requests a month"
          initial={project?.plan.monthly_requests}
          placeholder="No limit"
          numeric
          min={0}
        />
        <Field
          name="schedules"
          label="Schedules"
          initial={project?.plan.max_schedules}
          placeholder="No limit"
          numeric
          min={0}
        />
      </div>
      <Field
        name="calls"
        label="Calls a second, to each api"
        initial={project?.plan.calls_per_second}
        placeholder="No limit"
        numeric
        min={1}
      />
      <Field
        name="days"
        label="Days of history"
        initial={project?.plan.history_retention_days}
        placeholder="As long as it is kept"
        numeric
        min={1}
      />
    </Dialog>
  );
}

export function DeleteProject({ project }: { project: Project }) {
  const { go, report } = useApp();
  return (
    <Dialog
      title={`Delete ${project.name}?`}
      confirm="Delete the project"
      danger
      submit={async ({ name }) => {
        if (name !== project.name.trim()) throw new Error('That is not the name of this project');
        await call('DELETE', `/admin/projects/${project.id}`);
        go('/admin/projects');
        report(`Deleted ${project.name}`);
      }}
    >
      <p>Its keys, schedules, waiting work and history go with it. This cannot be undone.</p>
      <Field name="name" label="Type its name to confirm" required />
    </Dialog>
  );
}
