// The routes of workflows act on runs in certain states, which random input would never bring about.

const LIVE_RUN = 'nightly';

/** A wait for the run that `seedRuns` keeps running. */
export const waitShape = (textFields) => ({
  headers: {
    type: 'object',
    required: ['upstash-workflow-runid'],
    properties: { 'upstash-workflow-runid': { enum: [LIVE_RUN] } },
  },
  body: {
    type: 'object',
    required: ['url', 'timeout', 'step'],
    properties: {
      ...textFields(['url']).properties,
      timeout: { enum: ['1h'] },
      step: {
        type: 'object',
        required: ['stepId', 'stepName', 'stepType', 'concurrent'],
        properties: {
          ...textFields(['stepName', 'stepType']).properties,
          stepId: { enum: [1] },
          concurrent: { enum: [1] },
        },
      },
    },
  },
});

/** Makes sure of a running run, and gives the id of a new failed one. With no deliverer, its failure function never ends. */
export async function seedRuns(system, project, url, hasFailedCallback) {
  const trigger = async (name) =>
    (
      await project
        .post(`/v2/trigger/${url}`)
        .set(name ? { 'Upstash-Workflow-RunId': name } : {})
        .expect(201)
    ).body.workflowRunId;
  await trigger(LIVE_RUN);
  const name = await trigger();
  await project.post(`/v2/publish/${url}`, 'not a step').set('Upstash-Workflow-RunId', name).expect(412);
  const state = JSON.stringify(hasFailedCallback ? 'CALLBACK_FAIL' : 'CALLBACK_INPROGRESS');
  const [{ id }] = await system.sql(
    `UPDATE workflow_run SET data = jsonb_set(data, '{failure,callback,state}', $2) WHERE name = $1 RETURNING id`,
    [name, state],
  );
  return id;
}
