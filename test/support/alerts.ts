/** A new project whose alerts go to `path` on a receiver of its own. */
export async function alertingProject(system, { path = '/alerts', respond = () => 200, plan = {} } = {}) {
  const [project, inbox] = await Promise.all([system.project(plan), system.receiver(respond)]);
  await project.put('/v1/alerts', { url: inbox.url + path }).expect(200);
  /** The bodies that have arrived, or those of one type. */
  const told = (type?) =>
    inbox.arrivals.map(({ text }) => JSON.parse(text)).filter((each) => !type || each.type === type);
  return { project, inbox, told };
}
