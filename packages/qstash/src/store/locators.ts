import { inEachProject } from '@sendwell/store/overview/locate';

export const LOCATORS = {
  scd: inEachProject('schedule WHERE project_id = project.id AND key = $1'),
  run: inEachProject('workflow_run WHERE project_id = project.id AND id = $1'),
  wfr: inEachProject(`workflow_run WHERE project_id || ' ' || name = project.id || ' ' || $1`),
};
