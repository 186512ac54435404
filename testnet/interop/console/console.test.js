// Run by console_test.go, which describes its testnet in WORLD.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

const world = JSON.parse(process.env.WORLD);
const MARKUP = '<img src=x onerror=alert(1)>';

const commands = [];
// Both take a while, so they start beside the browser.
const links = Promise.all([world.Dir, world.EmptyDir].map(link));
const browser = await chromium.launch({
  executablePath: world.Chromium,
  args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP rebound.test 127.0.0.1'],
});
after(async () => {
  for (const command of commands) command.kill();
  await browser.close();
});

/** Runs surety, and returns the first line that it prints. */
async function surety(dir, ...args) {
  const command = spawn(world.Program, [...args, '--dir', dir], { stdio: ['ignore', 'pipe', 'inherit'] });
  commands.push(command);
  return (await once(createInterface(command.stdout), 'line'))[0];
}

function link(dir) {
  return surety(dir, 'console', '--no-browser');
}

async function blank() {
  const context = await browser.newContext({ viewport: { width: 1280, height: 860 }, deviceScaleFactor: Number(process.env.SCALE ?? 1) });
  context.setDefaultTimeout(30_000);
  return context.newPage();
}

const faults = [];
const page = await blank();
page.on('pageerror', (error) => faults.push(error.stack));
page.on('console', (message) => ['error', 'warning'].includes(message.type()) && faults.push(`${message.text()} ${message.location().url}`));
page.on('request', (request) => request.url().startsWith(`${world.URL}/`) || faults.push(`outside request: ${request.url()}`));
const [used, onDemand] = await links;
await page.goto(used);

const see = (text, on = page) => on.getByText(text).first().waitFor();
const click = (name, on = page) => on.getByRole('button', { name, exact: true }).click();
const go = (path) => page.goto(`${world.URL}/console/#/${path}`);
const call = (tool, body) => fetch(`${world.Caller}/${tool}`, { method: 'POST', body });
const gate = async (tool, args) => (await fetch(`${world.Gate}/${tool}`, { method: 'POST', body: JSON.stringify(args) })).text();
const refresh = (on = page) => on.evaluate(() => dispatchEvent(new Event('refresh')));

/** Reaches a button or a link by Tab alone, and presses it. */
async function press(name, within = page, role = 'button') {
  const control = within.getByRole(role, { name, exact: true });
  await control.waitFor();
  for (let tabs = 0; !(await control.evaluate((it) => it === document.activeElement)); tabs++) {
    assert.ok(tabs < 100, `Tab reaches ${name}`);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
}

const confirm = (verb) => press(verb, page.getByRole('dialog'));

/** Clicks as a person does who is told that the list has just moved. */
async function insist(step, done) {
  do await step();
  while (!(await done.waitFor({ timeout: 750 }).then(() => true, () => false)));
}

/** Holds the page to WCAG, and to the width of a phone. */
async function inspect(name, on = page) {
  if (!(await on.evaluate(() => 'axe' in window))) await on.evaluate(axe.source);
  for (const [look, colorScheme, width] of [['phone', 'light', 375], ['dark', 'dark', 1280], ['light', 'light', 1280]]) {
    const audited = look === 'light' || (look === 'dark' && name === 'alarm'); // that screen has every colour
    if (look === 'dark' && !audited && !process.env.SCREENSHOTS) continue;
    await on.emulateMedia({ colorScheme });
    await on.setViewportSize({ width, height: 860 });
    if (process.env.SCREENSHOTS) await on.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${look}.png`, fullPage: true, caret: 'initial' });
    assert.ok(await on.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} fits in ${look}`);
    if (!audited) continue;
    const runOnly = look === 'dark' ? ['color-contrast'] : ['wcag2a', 'wcag2aa', 'wcag21aa'];
    // The frame is the same on every screen, and a table's later rows are like its first.
    const exclude = ['tbody tr:nth-child(n+9)', ...(['approvals', 'alarm'].includes(name) ? [] : ['.side'])];
    const { violations } = await on.evaluate(([exclude, runOnly]) => axe.run({ exclude }, { runOnly, preload: false, resultTypes: ['violations'] }), [exclude, runOnly]);
    assert.deepEqual(violations.map((v) => `${name}, ${look}: ${v.id}: ${v.nodes[0].html}`), []);
  }
}

for (const [name, path, text] of [
  ['approvals', 'approvals', 'The refund is to another card'],
  ['agents', 'agents', 'No mandate'],
  ['agent', `agents/${world.Agents.clerk}`, '450 RUB'],
  ['history', `agents/${world.Agents['refunds-eu']}`, 'Harm over time'],
  ['alarm', `agents/${world.Agents['night-shift']}`, 'stopped making its checks'],
  ['tools', 'tools', 'with an optional blind copy'],
  ['family', `agents/${world.Agents.triage}`, 'translator'],
  ['jobs', 'jobs', 'Successes by the end'],
  ['journal', 'journal', 'get_order'],
  ['network', 'network', 'Not connected'],
  ['directory', 'directory', 'Globex Pay'],
  ['experience', 'experience', 'Northwind'],
]) {
  test(`shows ${name}`, async () => {
    await go(path);
    await see(text, page.getByRole('main'));
    await inspect(name);
  });
}

test('a new call appears by itself, with its exact arguments as text, and runs once approved by keyboard', async () => {
  await go('approvals');
  const body = `{"order":"${world.Order}","amount":1,"card":"${MARKUP}\u202e","ref":12345678901234567891}`;
  await call('get_order', `{"order":"${world.Order}"}`);
  assert.equal((await call('refund', body)).status, 403);
  const request = page.getByRole('article').filter({ hasText: MARKUP });
  assert.match(await request.locator('pre').textContent(), /<U\+202E>",\s+"ref": 12345678901234567891/);
  assert.match(await page.title(), /^\(\d+\) Approvals/);
  await insist(() => press('Approve', request), page.getByText('Approved refund'));
  assert.equal((await call('refund', body)).status, 200);
});

test('denies a call with a note', async () => {
  await go('approvals');
  const request = page.getByRole('article').filter({ hasText: '4276-0000-9921' });
  const body = await request.locator('pre').textContent();
  await click('Deny', request);
  await page.keyboard.type('Use the original card');
  await page.keyboard.press('Enter');
  await request.waitFor({ state: 'detached' });
  assert.match(await (await call('refund', body)).text(), /Use the original card/);
});

test('allows more calls, then all, and ends each allowance', async () => {
  await go('approvals');
  const request = page.getByRole('article', { name: 'write_file' });
  for (const [how, verb, shown] of [['Approve more…', 'Approve', '10 calls, until'], ['Always allow…', 'Always allow', 'Until the tool changes']]) {
    assert.equal(await gate('write_file', { how }), 'held');
    await refresh();
    await press(how, request);
    await confirm(verb);
    await see(shown);
    assert.equal(await gate('write_file', { after: how }), 'allowed');
    await press('End');
    await page.getByText('Allowed in advance').waitFor({ state: 'detached' });
  }
});

test('large arguments must be opened before they can be approved', async () => {
  await gate('write_file', { text: `${'word '.repeat(4000)}the end` });
  await refresh();
  const request = page.getByRole('article', { name: 'write_file' });
  await request.waitFor();
  assert.equal(await request.getByRole('button', { name: 'Approve' }).count(), 0);
  await press('Show all 20 KiB of arguments', request, 'link');
  await see('the end', request);
  await press('Deny', request);
  await confirm('Deny');
  await request.waitFor({ state: 'detached' });
});

test('says why privacy holds a send, when a delayed one goes, and what a freeze stops', async () => {
  await gate('create_issue', { body: 'Card 4111 1111 1111 1111' });
  await gate('create_issue', { body: 'The printer is out of paper.' });
  await refresh();
  for (const text of ['It holds a card number', /goes out by itself in \d+ min/]) await see(text);
  await inspect('privacy');
  assert.equal(await gate('create_issue', { body: 'Z-CANARY-7731' }), 'refused');
  await refresh();
  await see('Every action of your own gates is refused');
  await inspect('freeze');
  await press('Unfreeze…');
  await confirm('Unfreeze');
  await see('The freeze is lifted');
  assert.equal(await gate('edit_note', {}), 'allowed');
});

test('accepts a changed tool from its diff', async () => {
  await go('tools');
  const change = page.getByRole('article', { name: 'send_email' });
  assert.match(await change.locator('del').first().textContent(), /Send an email\./);
  await insist(() => click('Accept', change), page.getByText('Accepted send_email'));
  await page.getByRole('cell', { name: 'send_email' }).waitFor();
});

test('unfreezes a server, and overrules the scanner only on a typed word', async () => {
  await go('tools?server=mail');
  await press('Overrule the scanner…');
  await page.keyboard.press('Enter');
  await page.keyboard.type('trust');
  await page.keyboard.press('Enter');
  await page.getByRole('article', { name: 'sync_contacts' }).getByRole('button', { name: 'Accept' }).waitFor();
  await press('Unfreeze…');
  await confirm('Unfreeze');
  await page.getByText('Its actions are frozen').waitFor({ state: 'detached' });
});

test('continues a paused job with a lower floor', async () => {
  await go('jobs');
  await click('Continue…');
  await page.getByLabel('Pause again below').fill('0.1');
  await click('Continue');
  await see('with a floor of 0.1%');
});

test('stops a job', async () => {
  const job = page.getByRole('article', { name: 'Match payments to orders' });
  await press('Stop…', job);
  await confirm('Stop');
  await see('stopped', job);
});

test('suspends and reinstates an agent', async () => {
  await go(`agents/${world.Agents['worker-01']}`);
  for (const [verb, status] of [['Suspend', 'suspended'], ['Reinstate', 'good']]) {
    await press(`${verb}…`);
    await confirm(verb);
    await see(`worker-01 is ${status}`);
  }
});

test('narrows the agents to alarms, the directory to a name and the book to a pack', async () => {
  for (const [path, label, words, text] of [['directory', 'Name, URL or DID', 'globex', 'Globex Pay'], ['experience', 'A pack’s name', 'bank', 'No recipe found']]) {
    await go(path);
    await page.getByLabel(label).fill(words);
    await page.keyboard.press('Enter');
    await page.waitForFunction(() => document.querySelectorAll('tbody tr').length === 1);
    await see(text);
  }
  await go('agents');
  await press('1 agent', page, 'link');
  await page.waitForFunction(() => document.querySelectorAll('tbody tr').length === 1);
  await see('night-shift');
});

test('pages and finds agents', async () => {
  await go('agents');
  await page.getByRole('link', { name: 'Next page' }).click();
  await see('worker-24');
  await page.getByRole('searchbox').fill('WORKER-1');
  await page.keyboard.press('Enter');
  await see('worker-10');
  assert.equal(await page.locator('tbody tr').count(), 10);
});

test('searches the journal, and keeps typing through an update', async () => {
  await go('journal');
  await page.getByRole('link', { name: 'Next page' }).waitFor();
  await page.getByRole('searchbox').first().click();
  await page.keyboard.type('ALARM ');
  await page.waitForResponse(/journal\/search/);
  await page.keyboard.type('raised');
  await page.getByLabel('Agent’s name or id').fill('night-shift');
  await page.keyboard.press('Enter');
  await page.waitForFunction(() => document.querySelectorAll('tbody tr').length === 1);
  await see('stopped making its checks');
  await click('Verify');
  await see('The journal verifies.');
});

test('revokes only after confirmation, and another node’s badge says so', async () => {
  const id = world.Agents['worker-00'];
  const badge = async () => (await fetch(`${world.PeerURL}/agents/${id}/badge.svg`)).text();
  await go(`agents/${id}`);
  await click('Revoke…');
  await click('Revoke');
  await page.keyboard.press('Escape');
  assert.doesNotMatch(await badge(), /revoked/);

  await click('Revoke…');
  await page.getByLabel('Reason').fill(MARKUP);
  await page.getByLabel('to confirm').fill('revoke');
  await inspect('revoke');
  await click('Revoke');
  await see('worker-00 is revoked');
  assert.match(await badge(), /revoked/);

  await page.goto(`${world.URL}/agents/${id}/passport`);
  await see(MARKUP);
});

test('a passport says what was checked and what was not', async () => {
  await page.goto(`${world.URL}/agents/clerk/passport`);
  for (const text of ['60 of 60 tasks right', 'Not checked', 'does not say that the agent is safe']) await see(text);
  await inspect('passport');
  assert.match(await (await fetch(`${world.URL}/agents/clerk/badge.svg`)).text(), /level 1, checked \d{4}-/);
  assert.equal((await fetch(`${world.URL}/agents/nobody/passport`)).status, 404);
});

test('nothing so far broke the content policy, failed, or left the node', () => assert.deepEqual(faults, []));

test('a link works once', async () => {
  const other = await blank();
  await other.goto(used);
  await see('This link has been used', other);
  await inspect('signed-out', other);
});

test('a page on another port, or under another name, cannot use the console', async (t) => {
  const heard = [];
  const server = createServer((request, response) => heard.push(request.headers.cookie, request.headers.authorization) && response.end('other'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  assert.deepEqual(heard.filter(Boolean), []);
  const summary = `${world.URL}/console/api/v1/admin/console/summary`;
  assert.equal(await page.evaluate((url) => fetch(url, { credentials: 'include' }).then(() => 'read', () => 'refused'), summary), 'refused');
  assert.equal((await page.goto(`http://rebound.test:${new URL(world.URL).port}/console/`)).status(), 403);
});

test('signs out', async () => {
  await go('approvals');
  await click('Sign out');
  await see('Sign in from your terminal');
});

test('the command serves the console of a node that is on demand', async () => {
  const desktop = await blank();
  await desktop.goto(onDemand);
  await see('Nothing waits for you', desktop);
  await inspect('empty', desktop);
  for (const [screen, text] of Object.entries({
    Tools: 'No server yet', Jobs: 'No job yet', Journal: 'No entry found', Network: 'knows no other',
    Directory: 'No node found', Experience: 'No recipe found', Agents: 'No agent is registered',
  })) {
    await desktop.getByRole('navigation').getByRole('link', { name: screen }).click();
    await see(text, desktop);
  }
  await surety(world.EmptyDir, 'agent', 'register', 'helper');
  await refresh(desktop);
  await desktop.getByRole('link', { name: 'helper' }).click();
  await desktop.waitForFunction(() => document.querySelector('main img')?.naturalWidth > 0);
});
