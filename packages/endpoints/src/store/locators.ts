import { inEachProject } from '@sendwell/store/overview/locate';

export const LOCATORS = {
  ep: `SELECT project_id FROM endpoint WHERE id = $1 AND status <> 'deleted'`,
  evt: inEachProject('event WHERE project_id = project.id AND id = $1'),
  src: 'SELECT project_id FROM source WHERE id = $1',
};
