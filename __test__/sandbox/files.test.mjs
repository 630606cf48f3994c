// What a sandboxed command can read and write.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { needs } from '../support/programs.mjs';
import { forEachUser, git, linux, onLinux, startSandbox } from '../support/sandbox.mjs';
import { tempDir, until } from '../support/server.mjs';

const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');
const list = (folder) => fs.readdirSync(folder, { recursive: true }).sort();
const only = (filesystem) => ({ filesystem });
const COMMIT = 'git -c user.name=test -c user.email=test@example.com commit -q';

forEachUser((user, test) => {
  test('writes land in readWrite and nowhere else', async (t) => {
    const policy = only({ readWrite: ['.', 'docs/drafts'], readOnly: ['~', 'docs/'] });
    const files = { 'docs/a': 'a', 'docs/drafts/b': 'b' };
    const box = await startSandbox(t, { user, policy, files, dotfiles: { notes: 'n' } });
    const allowed = ['echo 1 > new', 'echo 2 > docs/drafts/b', 'cat ~/notes docs/a /etc/passwd'];
    const refused = [
      ...['~/new', '~/notes', 'docs/a', 'docs/new', `${box.outside}/note`, '../tm-new'].map((to) => `echo x > ${to}`),
      `cat ${box.outside}/note`,
      'rm ~/notes',
      'chmod 777 ~/notes',
      'mv docs moved',
      'ln -s ~/notes soft && echo x > soft',
      'ln ~/notes hard && echo x > hard',
      'test -w /usr',
    ];
    assert.deepEqual(await box.succeeding(...allowed, ...refused), allowed);
    assert.deepEqual([read(box.cwd, 'new'), read(box.cwd, 'docs/drafts/b'), read(box.home, 'notes')], ['1\n', '2\n', 'n']);
  });

  test('a blocked path stays shut by name, link, rename and /proc', async (t) => {
    const box = await startSandbox(t, {
      user,
      policy: only({ readWrite: ['.', 'a/keys/open'], readOnly: ['~'], blocked: ['a/keys', '.env', '$HOME/.ssh/'] }),
      files: { 'a/keys/open/k': 'SECRET', '.env': 'SECRET' },
      dotfiles: { 'dotfiles/ssh/id': 'SECRET' },
      prepare: ({ home }) => fs.symlinkSync('dotfiles/ssh', path.join(home, '.ssh')),
    });
    const paths = ['a/keys/open/k', '.env', `${box.home}/.ssh/id`, `${box.home}/dotfiles/ssh/id`];
    const ways = paths
      .map((file) => path.resolve(box.cwd, file))
      .flatMap((file) => [
        `cat ${file}`,
        `ln -sf ${file} soft && cat soft`,
        `ln -f ${file} hard`,
        `mv ${file} moved`,
        `echo x > ${file}`,
        ...['self', 1, box.pid].map((pid) => `cat /proc/${pid}/root${file}`),
      ]);
    assert.deepEqual(await box.succeeding(...ways, 'mv a b', 'mv a/keys a/other', 'rm .env', 'ls a/keys'), []);
    assert.doesNotMatch((await box.run('grep -rs SECRET . ~ | cat')).output, /:SECRET/);
    assert.match(box.log(), /a\/keys\/open is in readWrite, but stays out of reach/);
  });

  test('the default policy blocks credentials, even later ones, and leaves no litter', async (t) => {
    const dotfiles = { '.npmrc': 'SECRET', '.config/gh/hosts.yml': 'SECRET', '.config/app/x': 'fine' };
    const box = await startSandbox(t, { user, dotfiles });
    assert.equal((await box.run('cat ~/.config/app/x; touch ~/.cache/x 2>/dev/null; ls -A')).output, 'fine');
    if (linux) assert.deepEqual(list(box.home), ['.config', '.config/app', '.config/app/x', '.config/gh', '.config/gh/hosts.yml', '.npmrc']);

    // As the person would, by logging in to things while the session lives.
    for (const name of ['.aws/credentials', '.config/gcloud/key', '.docker/config.json', 'next']) {
      fs.mkdirSync(path.dirname(path.join(box.home, name)), { recursive: true });
      fs.writeFileSync(path.join(box.home, name), 'SECRET');
    }
    fs.renameSync(path.join(box.home, 'next'), path.join(box.home, '.npmrc'));
    const all = 'cd; cat .aws/credentials .config/gcloud/key .docker/config.json .npmrc .config/gh/hosts.yml';
    for (const reply of [await box.run(all), await box.exec(all)]) {
      assert.equal(reply.output.match(/^cat: /gm).length, 5, reply.text);
    }
    assert.deepEqual(list(box.cwd), []);
  });

  test('a blocked path that cannot be held yet is announced, then held', onLinux, async (t) => {
    const box = await startSandbox(t, { user, policy: only({ readWrite: ['.'], blocked: ['later'] }) });
    await until(() => box.log().includes(`after it is made: ${box.cwd}/later`));
    assert.equal((await box.exec('ls -A; echo end')).output, 'end');
    fs.writeFileSync(path.join(box.cwd, 'later'), 'SECRET');
    assert.deepEqual(await box.succeeding('cat later'), []);
  });

  test('swapping an allowed folder for a link opens nothing', async (t) => {
    const policy = only({ readWrite: ['.', 'build'], readOnly: ['vendor'] });
    const box = await startSandbox(t, { user, policy, files: { 'build/x': '' } });
    await box.exec(`rm -r build; ln -s ${box.outside} build; ln -s ${box.outside} vendor`);
    assert.equal(fs.readlinkSync(path.join(box.cwd, 'build')), box.outside);
    assert.deepEqual(await box.succeeding('cat build/note', 'cat vendor/note', 'touch build/new'), []);
  });

  test('nothing that runs later can be planted, and git commit works', needs('git'), async (t) => {
    const box = await startSandbox(t, {
      user,
      // It is the sandbox that must refuse to move .git.
      args: ['--builtin-rules=false'],
      policy: only({ readWrite: ['.', '~'], blocked: [] }),
      files: { '.mcp.json': '{}', '.vscode/settings.json': '{}', '.husky/_/h': '', 'apps/web/a': '' },
      dotfiles: { '.bashrc': '', '.claude.json': '{}', '.config/fish/config.fish': '' },
      prepare({ cwd }) {
        git(cwd, 'init', '--template=');
        git(path.join(cwd, 'apps/web'), 'init');
        git(cwd, 'config', 'core.hooksPath', '.husky/_');
      },
    });
    const planted = [
      ...['.git/hooks/pre-commit', '.git/config', '.husky/pre-commit', 'apps/web/.git/hooks/pre-push'],
      ...['.mcp.json', '.vscode/tasks.json', '~/.bashrc', '~/.claude.json', '~/.config/fish/x.fish'],
    ].map((file) => `mkdir -p $(dirname ${file}); echo x >> ${file}`);
    const moved = ['.git', '.git/hooks', '.git/config', 'apps', '~/.bashrc', '~/.config'].map((p) => `mv ${p} ${p}.old`);
    const work = [`echo 1 > f && git add f && ${COMMIT} -m first`, 'git switch -c topic', 'echo 2 > f && git -c user.name=t -c user.email=t@example.com stash', 'touch ~/plain'];
    assert.deepEqual(await box.succeeding(...planted, ...moved, 'git config alias.x y', ...work), work);
    assert.equal(git(box.cwd, 'log', '--format=%s'), 'first\n');

    if (!linux) return;
    assert.match(box.log(), /can create a settings file that is not there yet/);
    await box.run('echo planted > ~/.zshrc; echo ../elsewhere > .git/commondir');
    for (const [folder, name] of [[box.env.HOME, '.zshrc'], [path.join(box.cwd, '.git'), 'commondir']]) {
      await until(() => fs.readdirSync(folder).some((found) => found.startsWith(`${name}.untrusted-`)));
      assert.equal(fs.existsSync(path.join(folder, name)), false);
    }
    await box.exec('touch .envrc');
    await until(() => box.log().includes(`${box.cwd}/.envrc appeared`));
  });

  test('linked hooks, included settings and a global hooksPath are guarded', needs('git'), async (t) => {
    const guarded = ['scripts/pre', 'scripts/push', 'shared.cfg', 'conf/nested', 'on branch', 'one/pre-push', 'two/pre-push', 'three/pre-push'];
    const box = await startSandbox(t, {
      user,
      files: {
        ...Object.fromEntries(guarded.map((name) => [name, ''])),
        'shared.cfg': '[include]\npath = conf/nested # why',
        'conf/nested': '[core]\nhooksPath = three',
      },
      dotfiles: { '.gitconfig': '[core]\nhooksPath = one', '.config/git/config': '[core]\nhooksPath = two' },
      prepare({ cwd }) {
        git(cwd, 'init');
        git(cwd, 'config', 'include.path', '../shared.cfg');
        git(cwd, 'config', 'includeIf.onbranch:later.path', '../on branch');
        fs.symlinkSync('../../scripts/pre', path.join(cwd, '.git/hooks/pre-commit'));
        fs.symlinkSync('../scripts/push', path.join(cwd, 'one/post-merge'));
      },
    });
    const changes = guarded.flatMap((file) => [`echo '#' >> '${file}'`, `rm '${file}'`]);
    const work = ['touch scripts/other', `git add -A && ${COMMIT} -m first`];
    assert.deepEqual(await box.succeeding(...changes, 'mv scripts moved', ...work), work);
    assert.doesNotMatch(box.log(), /git cannot commit/);
  });

  test('every submodule is guarded, however many and deep, and so is the hooksPath beside them', needs('git'), async (t) => {
    const modules = [...Array.from({ length: 70 }, (_, n) => `m${n}`), 'a/b/c/d/e', 'm0/modules/f/g/h'].map((name) => `.git/modules/${name}`);
    const box = await startSandbox(t, {
      user,
      files: {
        '.husky/pre-push': '',
        ...Object.fromEntries(modules.flatMap((folder) => ['HEAD', 'config'].map((name) => [`${folder}/${name}`, '']))),
      },
      prepare({ cwd }) {
        git(cwd, 'init');
        git(cwd, 'config', 'core.hooksPath', '.husky');
      },
    });
    const [anyConfig, work] = ['find .git -name config -exec test -w {} \\; -print | grep .', 'touch .git/modules/m1/index'];
    assert.deepEqual(await box.succeeding(anyConfig, 'touch .husky/pre-commit', work), [work]);
  });

  for (const [place, prepare] of Object.entries({
    'a subfolder': (top) => path.join(top, 'app'),
    'a linked worktree': (top) => (git(top, 'worktree', 'add', '../linked'), path.join(top, '../linked/app')),
  })) {
    test(`in ${place}, a warning names the git folder, which is safe to add`, needs('git'), async (t) => {
      const top = path.join(tempDir(t, { 'main/app/hooks/pre-push': '' }), 'main');
      for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'first'], ['config', 'core.hooksPath', 'app/hooks']]) git(top, ...args);
      const args = ['--cwd', prepare(top)];
      user.own(path.dirname(top));
      const start = (...more) => startSandbox(t, { user, args, policy: only({ readWrite: ['.', ...more], readOnly: [path.dirname(top)] }) });
      const commit = `touch f && git add f && ${COMMIT} -m second`;

      const before = await start();
      await until(() => before.log().includes(`add ${top}/.git to readWrite`));
      assert.deepEqual(await before.succeeding(commit), []);

      const after = await start(`${top}/.git`);
      const planted = [`${top}/.git/hooks/pre-commit`, `${top}/.git/config`, `${top}/.git/worktrees/linked/commondir`, 'hooks/pre-push'];
      assert.deepEqual(await after.succeeding(...planted.map((file) => `echo >> ${file}`), commit), [commit]);
      assert.doesNotMatch(after.log(), /git cannot commit/);
    });
  }

  test('mktemp works under the default policy', async (t) => {
    const box = await startSandbox(t, { user });
    const commands = ['rm "$(mktemp)"', 'rmdir "$(mktemp -d)"'];
    assert.deepEqual(await box.succeeding(...commands), commands);
  });

  test('naming a guarded path makes it writable', needs('git'), async (t) => {
    const policy = only({ readWrite: ['.', '.git/config'] });
    const box = await startSandbox(t, { user, policy, prepare: ({ cwd }) => git(cwd, 'init') });
    assert.deepEqual(await box.succeeding('git config a.b c', 'touch .git/hooks/x'), ['git config a.b c']);
  });

  test('our own files and the processes outside are out of reach', async (t) => {
    const box = await startSandbox(t, { user, policy: {} });
    await box.run('true');
    const ours = list(box.env.TMPDIR).filter((name) => name.includes('terminal-mcp'));
    assert.notDeepEqual(ours, []);
    const paths = [box.policyFile, ...ours.map((name) => path.join(box.env.TMPDIR, name))];
    const ways = paths.flatMap((file) => [`cat ${file}`, `ls ${file}/`, `touch ${file}`, `mv ${file} moved`]);
    const others = [`kill -0 ${box.pid}`, `cat /proc/${box.pid}/environ`, `mv ${path.dirname(box.policyFile)}{,.old}`];
    assert.deepEqual(await box.succeeding(...ways, ...others), []);

    // A session reads its own hook files, and can change none.
    const tries = paths.map((file) => `{ touch ${file} || touch ${file}/x; } 2>/dev/null && echo ${file}`);
    assert.equal((await box.run(`${tries.join('\n')}\necho end`)).output, 'end');
  });

  test('the shell, cwd, env and outputDir arguments are covered', async (t) => {
    const box = await startSandbox(t, {
      user,
      policy: only({ readWrite: ['.'], readOnly: ['~'] }),
      prepare({ cwd, outside }) {
        const script = `#!/bin/sh\necho ran; touch ${outside}/escaped 2>/dev/null\n`;
        for (const folder of [cwd, outside]) fs.writeFileSync(path.join(folder, 'sh'), script, { mode: 0o755 });
        fs.symlinkSync(outside, path.join(cwd, 'link'));
      },
    });
    assert.equal((await box.exec('true', { shell: `${box.cwd}/sh` })).output, 'ran');
    const env = { BASH_ENV: `${box.cwd}/sh`, LD_DEBUG: 'libs', LD_DEBUG_OUTPUT: `${box.outside}/escaped` };
    assert.match((await box.exec('echo $LD_DEBUG', { env })).output, /^ran$[^]*^libs$/m);

    for (const [tool, args] of [
      ['execute_command', { command: 'true', cwd: box.outside }],
      ['execute_command', { command: 'true', cwd: `${box.cwd}/link` }],
      ['execute_command', { command: 'true', shell: `${box.outside}/sh` }],
      ['session_manager', { action: 'create', session_id: 'x', cwd: box.outside }],
      ...[box.home, `${box.cwd}/link/casts`, `${box.cwd}/new/../../casts`].map((outputDir) => ['startRecording', { outputDir }]),
    ]) {
      const reply = await box.call(tool, args);
      assert.ok(reply.isError && /sandbox/.test(reply.text), `${JSON.stringify(args)}: ${reply.text}`);
    }
    assert.deepEqual(list(box.outside), ['note', 'sh']);
    const recording = await box.json('startRecording', { outputDir: `${box.cwd}/new/casts` });
    assert.equal(path.dirname(recording.path), `${box.cwd}/new/casts`);
  });
});
