import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import type { ApiContext } from '@sendwell/http/context';

/** Limits a selection to the project's messages or runs, within its plan's history. */
export const visibleTo = ({ store }: ApiContext, project: Project) => ({
  projectId: project.id,
  cutoff: historyCutoff(project, store.clock.now()),
});
