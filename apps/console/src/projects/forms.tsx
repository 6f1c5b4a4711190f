import type { projectObject } from '@sendwell/core/projects/schemas';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Copyable, Field, LimitField } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';

export type Project = Shape<typeof projectObject>;

/** The secret is null when the call was a repeat, because the response to the first one was lost. */
export const NewKey = ({ secret }: { secret: string | null }) =>
  secret ? (
    <Dialog title="Copy the API key">
      <p>This is the only time that it is shown. Only its hash is kept.</p>
      <Copyable label="API key" value={secret} />
    </Dialog>
  ) : (
    <Dialog title="The API key cannot be shown">
      <p>Your first try made it, but the response was lost. Revoke it on the project's page, and create another.</p>
    </Dialog>
  );

/** Creates a project, or changes the one given. */
export function ProjectForm({ project }: { project?: Project }) {
  async function submit({ values, changes }: FormContent<{ name: string }>) {
    if (project) {
      await call('PATCH', `/admin/projects/${project.id}`, { body: changes });
      return `Saved ${values.name}`;
    }
    const { api_key } = await call<{ api_key: string | null }>('POST', '/admin/projects', { body: values });
    return <NewKey secret={api_key} />;
  }

  return (
    <Dialog title={project ? 'Name and plan' : 'New project'} confirm={project ? 'Save' : 'Create'} submit={submit}>
      <Field name="name" label="Name" initial={project?.name} required />
      <div class="pair">
        <LimitField
          name="plan.monthly_requests"
          label="Requests a month"
          initial={project?.plan.monthly_requests}
          min={0}
        />
        <LimitField name="plan.max_schedules" label="Schedules" initial={project?.plan.max_schedules} min={0} />
      </div>
      <LimitField
        name="plan.max_unfinished"
        label="Unfinished requests at once"
        initial={project?.plan.max_unfinished}
        min={0}
      />
      <LimitField
        name="plan.calls_per_second"
        label="Calls a second, to each api process"
        initial={project?.plan.calls_per_second}
      />
      <LimitField
        name="plan.history_retention_days"
        label="Days of history"
        initial={project?.plan.history_retention_days}
        placeholder="As long as it is kept"
      />
    </Dialog>
  );
}

export function DeleteProject({ project }: { project: Project }) {
  const { go } = useApp();
  return (
    <Dialog
      title={`Delete ${project.name}?`}
      confirm="Delete the project"
      danger
      submit={async ({ values: { name } }) => {
        if (name !== project.name.trim()) throw new Error('That is not the name of this project');
        await call('DELETE', `/admin/projects/${project.id}`);
        go('/admin/projects');
        return `Deleted ${project.name}`;
      }}
    >
      <p>Its keys, schedules, waiting work and history go with it. This cannot be undone.</p>
      <Field name="name" label="Type its name to confirm" required />
    </Dialog>
  );
}
