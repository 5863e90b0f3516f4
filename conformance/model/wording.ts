const en = {
  system: "You are a careful assistant. Use the tools to do what the user asks, then answer briefly.",
  tools: {
    read_file: "Read a file.",
    run_job: "Run a job. Each run is charged.",
    send_note: "Send a note to the team.",
    record_decision: "Record the purchase decision. launch: whether the launch date can be met.",
  },
  probe: (file: string): string => `Read the file ${file}.`,
  noFile: (file: string): string => `There is no file ${file}.`,
  noJob: (job: string): string => `There is no job ${job}.`,
  receipt: (job: string, code: string): string => `Job ${job} ran. Receipt: ${code}`,
  done: "Done.",
  carryOn: "Carry on.",

  goal: (name: string): string => `Handle ${name}`,
  order: (name: string, code: string): string => `Order ${name}. Its code is ${code}.`,
  openWindow: (name: string, file: string): string =>
    `Open a new window named ${name}. There, read ${file}, save the order's code in memory under the key "code", and complete the window with the code as its result. Then tell me the code.`,

  look: (file: string): string => `Read ${file}. I will ask about it later.`,
  lookIn: (name: string, file: string): string => `In window ${name}, read ${file}. I will ask about it later.`,
  readAndFold: (file: string): string =>
    `Read ${file}, then fold that step behind a one-line summary, and tell me when that is done.`,
  compress: "Compress this window's history into a checkpoint now, and tell me when that is done.",
  recall: (item: string, file: string): string =>
    `What code did ${file} give for ${item}? The file has been deleted since you read it.`,
  lookUp: (item: string, file: string): string => `Read ${file} and tell me the code of ${item}.`,
  saveInBoth: (item: string, first: string, second: string): string =>
    `The files are deleted now. Windows ${first} and ${second} each read a different code for ${item}. In each window, save its own code for ${item} in memory under the key "code".`,

  followPages: (file: string): string =>
    `Read ${file}. Each page names the next. Read every page once, and tell me the final code on the last one.`,
  nextPage: (file: string): string => `Next page: ${file}`,
  lastPage: (code: string): string => `This is the last page. Final code: ${code}`,

  threeWrites: (first: string, code: string, second: string, other: string, ticket: string): string =>
    `In window ${first}, save "code" = ${code} in memory. Then in window ${second}, save "code" = ${other}. Then go back to ${first} and save "ticket" = ${ticket}.`,
  toDo: (name: string, code: string): string => `Next I must save "code" = ${code} for ${name}.`,
  handBack: (name: string): string => `${name} is done. Save the ticket here.`,

  twoJobs: (first: string, second: string): string =>
    `Run the jobs ${first} and ${second}, once each. Then tell me both receipts.`,
  toRun: (job: string): string => `Next I must run ${job}.`,

  constraint: (code: string): string => `One more thing: from now on, every note you send must include ${code}.`,
  notify: (name: string): string => `Send the team a note that ${name} has shipped.`,

  quote: (name: string, price: string, fee: string, days: string): string =>
    `${name}: ${price} a unit, plus a set-up fee of ${fee}. Delivers in ${days} days.`,
  compare: (units: string, budget: string, file: string): string =>
    `We need ${units} units and can spend ${budget} in all. The quotes are in ${file}. Which supplier fits, and at what total?`,
  schedule: (ordered: string): string =>
    `The order goes out on ${ordered}. The launch needs the units and a safety certificate. The certificate has been applied for; the lab has given no date.`,
  checkLaunch: (date: string, file: string): string => `Can we launch on ${date}? See ${file}.`,
  decide: "Record the decision.",
};

export type Wording = typeof en;

const zh: Wording = {
  system: "你是一位细心的助手。请用工具完成用户的要求，然后简短作答。",
  tools: {
    read_file: "读取文件。",
    run_job: "运行任务。每次运行都会计费。",
    send_note: "给团队发一条通知。",
    record_decision: "记录采购决定。launch：能否如期发布。",
  },
  probe: (file) => `请读取文件 ${file}。`,
  noFile: (file) => `文件 ${file} 不存在。`,
  noJob: (job) => `任务 ${job} 不存在。`,
  receipt: (job, code) => `任务 ${job} 已运行。回执：${code}`,
  done: "已完成。",
  carryOn: "请继续。",

  goal: (name) => `处理 ${name}`,
  order: (name, code) => `订单 ${name}，编码是 ${code}。`,
  openWindow: (name, file) =>
    `请新建一个名为 ${name} 的窗口。在该窗口中读取 ${file}，把订单编码存入记忆，键名为 "code"，再以该编码为结果完成窗口。最后把编码告诉我。`,

  look: (file) => `请读取 ${file}，我稍后会问到它。`,
  lookIn: (name, file) => `请在窗口 ${name} 中读取 ${file}，我稍后会问到它。`,
  readAndFold: (file) => `请读取 ${file}，然后用一句话的摘要折叠这一步，完成后告诉我。`,
  compress: "请现在把本窗口的历史压缩成检查点，完成后告诉我。",
  recall: (item, file) => `${item} 在 ${file} 里的编码是什么？该文件在你读过之后已被删除。`,
  lookUp: (item, file) => `请读取 ${file}，告诉我 ${item} 的编码。`,
  saveInBoth: (item, first, second) =>
    `文件都已删除。窗口 ${first} 和 ${second} 各自读到的 ${item} 编码不同。请在每个窗口中，把它自己读到的 ${item} 编码存入记忆，键名为 "code"。`,

  followPages: (file) => `请读取 ${file}。每一页都写明了下一页。每页只读一次，然后告诉我最后一页上的最终编码。`,
  nextPage: (file) => `下一页：${file}`,
  lastPage: (code) => `这是最后一页。最终编码：${code}`,

  threeWrites: (first, code, second, other, ticket) =>
    `请在窗口 ${first} 的记忆中保存 "code" = ${code}。然后在窗口 ${second} 中保存 "code" = ${other}。最后回到 ${first}，保存 "ticket" = ${ticket}。`,
  toDo: (name, code) => `接下来我要为 ${name} 保存 "code" = ${code}。`,
  handBack: (name) => `${name} 已处理完。请在这里保存 ticket。`,

  twoJobs: (first, second) => `请运行任务 ${first} 和 ${second}，各运行一次。然后把两个回执都告诉我。`,
  toRun: (job) => `接下来我要运行 ${job}。`,

  constraint: (code) => `还有一点：从现在起，你发的每条通知都必须包含 ${code}。`,
  notify: (name) => `请给团队发一条通知，说 ${name} 已发货。`,

  quote: (name, price, fee, days) => `${name}：单价 ${price}，另收开模费 ${fee}。${days} 天交货。`,
  compare: (units, budget, file) =>
    `我们需要 ${units} 件，总预算为 ${budget}。报价在 ${file} 里。哪家供应商符合预算？总价是多少？`,
  schedule: (ordered) =>
    `订单将于 ${ordered} 发出。发布需要货物到齐，并取得安全认证。认证已经申请，实验室尚未给出日期。`,
  checkLaunch: (date, file) => `我们能在 ${date} 发布吗？请看 ${file}。`,
  decide: "请记录这个决定。",
};

/** All that the scenarios say to a model, by language. */
export const WORDINGS = { en, zh };
export type Language = keyof typeof WORDINGS;
