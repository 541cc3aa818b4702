// Everyday words in English and Chinese, for what people ask of an assistant. A model wrote the list.

/** Entries of the form `English words: Chinese words;`. Any word of an entry may stand for any on its other side. */
export const ENTRIES = `
weather forecast: 天气 气象 预报; rain: 下雨 降雨 雨; snow: 雪; temperature: 温度 气温; air: 空气; wind: 风力 刮风;
climate: 气候;
calendar schedule: 日历 日程 行程 安排; schedule: 定时 排期 调度; meeting: 会议 开会;
appointment book: 预约 预订 预定 订; event: 事件; activity: 活动;
remind reminder: 提醒; alarm: 闹钟; timer: 计时 倒计时; alert notify notification: 通知 警报 告警;
todo task: 待办 任务; list: 清单 列表;
plan: 计划 规划 方案; daily: 每天 每日 日常; weekly: 每周 周报; morning: 早上 早晨; night: 晚上 夜间; time: 时间;
hour: 小时 工时; timezone: 时区;
habit: 习惯 打卡; goal: 目标; focus: 专注 注意力; productivity: 效率; priority: 优先; progress: 进度; project: 项目;
deadline: 截止; routine: 作息;
note: 笔记 备忘 记下; journal diary: 日记; notebook: 笔记本; bookmark: 书签 收藏; idea: 想法 点子 创意 灵感;
brainstorm: 头脑风暴;
memory remember: 记忆 记住; knowledge: 知识; log record track: 记录; track: 追踪 跟踪;
monitor watch: 监控 监测 监视 盯;
email mail: 邮件 邮箱 电邮; inbox: 收件箱; message: 消息 短信 私信; send: 发送 发给 寄; reply: 回复;
draft: 草稿 起草; attachment: 附件;
chat: 聊天; conversation: 对话; contact: 联系人 通讯录; phone call: 电话; phone: 手机; number: 号码; address: 地址;
group: 群组 群聊; channel: 频道; team: 团队;
search find: 搜索 搜 查找 寻找 检索; query lookup: 查询; web online: 网上 网络 在线 上网; page webpage: 网页 页面;
website site: 网站 站点;
link url: 链接 网址; browser: 浏览器; browse: 浏览; scrape crawl: 抓取 爬取 爬虫 采集; download: 下载; upload: 上传;
screenshot: 截图 截屏; click: 点击;
news: 新闻 资讯; headline: 头条; trending trend: 热门 热点 热搜 趋势; blog: 博客; subscription subscribe: 订阅;
article: 文章; newsletter: 简报; latest: 最新;
post publish: 发布 发表 发帖 帖子 动态; social: 社交; media: 媒体; platform: 平台; comment: 评论; follower: 粉丝;
account: 账号 账户 帐号; forum: 论坛; community: 社区;
wechat: 微信 公众号; twitter tweet: 推特 推文; weibo: 微博; tiktok douyin: 抖音; xiaohongshu: 小红书;
bilibili: 哔哩; youtube: 油管; linkedin: 领英;
facebook: 脸书; telegram: 电报; feishu lark: 飞书; dingtalk: 钉钉; google: 谷歌; apple: 苹果; microsoft: 微软;
amazon: 亚马逊; tesla: 特斯拉; samsung: 三星; android: 安卓;
write: 写 撰写 写作; edit: 编辑 修改; rewrite polish: 改写 润色; proofread: 校对; grammar: 语法;
translate translation: 翻译; summarize summary: 总结 摘要 概括 归纳;
outline: 大纲; title: 标题; text: 文字 文本; content: 内容; copywriting copy: 文案; story: 故事; novel: 小说;
poem poetry: 诗; script: 脚本 剧本; style: 风格; tone: 语气;
document: 文档; file: 文件; folder directory: 文件夹 目录; spreadsheet excel: 表格; table: 数据表;
form: 表单 申请表; fill: 填写 填; template: 模板; format: 格式 排版;
slide presentation: 幻灯片 演示 演讲; report: 报告 报表 汇报; minutes: 纪要; contract: 合同 协议; legal law: 法律;
invoice: 发票; receipt: 收据 小票; signature sign: 签名 签字;
convert: 转换 转成 转为; merge: 合并; split: 拆分 分割; extract: 提取; compress: 压缩; scan: 扫描;
ocr recognize: 识别; print: 打印; export: 导出; import: 导入;
backup: 备份; restore recover: 恢复; sync: 同步; archive: 归档; organize: 整理; delete remove: 删除; clean: 清理;
rename: 重命名; save: 保存; share: 分享 共享; compare: 比较 对比;
create: 创建 新建; generate: 生成 制作; add: 添加 加到 加入; update: 更新; upgrade: 升级; install: 安装;
configure setup: 配置 设置; manage: 管理; control: 控制;
check: 检查; review: 审查 评审 审核; audit: 审计; analyze analysis: 分析; evaluate: 评估; optimize: 优化;
improve: 改进 提升; fix repair: 修复; explain: 解释 讲解;
recommend: 推荐; advice: 建议; cancel: 取消; automate automation: 自动; workflow: 工作流; process: 流程;
batch: 批量; read: 阅读 读; status: 状态; history: 历史; turn switch: 开关 关掉 关闭 打开;
image picture: 图片 图像 图; photo: 照片 相片; album: 相册; draw: 画 绘制 绘画; illustration: 插画 插图;
poster: 海报; logo: 标志; icon: 图标; avatar: 头像; comic: 漫画;
gif: 动图; meme sticker: 表情; resize: 缩放 缩小 放大 尺寸; crop: 裁剪; background: 背景; watermark: 水印;
color colour: 颜色 配色 涂色; design: 设计; art: 艺术; font: 字体; pixel: 像素;
video: 视频 影片; trim clip: 剪辑 剪; subtitle caption: 字幕; animation: 动画; frame: 帧; stream live: 直播;
camera: 摄像头 相机; screen: 屏幕; thumbnail cover: 封面;
audio: 音频; voice speech: 语音 声音; recording: 录音 录制; transcribe transcript: 转录 转写 听写;
tts aloud: 朗读 配音; podcast: 播客; synthesis: 合成;
music: 音乐; song track: 歌曲 歌; playlist: 歌单; play playback: 播放; pause: 暂停; volume: 音量;
speaker: 音箱 音响; artist: 歌手; lyrics: 歌词; radio: 电台; listen: 听;
movie film: 电影; tv: 电视; show series: 电视剧 剧集; anime: 动漫; game: 游戏; book: 书籍 图书 读书;
rating: 评分 分级; joke: 笑话; horoscope astrology: 星座 运势;
sport: 体育; match game: 比赛; score: 比分; football soccer: 足球; basketball nba: 篮球; tennis: 网球; ski: 滑雪;
home: 家居 家里; smart: 智能; light: 灯; brightness: 亮度; thermostat: 空调 暖气 恒温; vacuum: 扫地; lock: 锁;
door: 门铃 门口; room: 房间 卧室 客厅; device: 设备; sensor: 传感器;
battery: 电池 电量; charge: 充电; car vehicle: 汽车 车辆 车; energy: 能源; bluetooth: 蓝牙; router: 路由器;
printer: 打印机; computer: 电脑 计算机; desktop: 桌面;
travel trip: 旅行 旅游 出差; flight: 航班 飞机 机票; airport: 机场; hotel: 酒店 住宿; train rail: 火车 高铁 列车;
metro subway: 地铁; bus: 公交; transport transit: 交通; taxi ride: 打车 出租车;
ticket: 门票 车票; map: 地图; route direction: 路线 导航; place: 地点; location: 位置 定位; nearby local: 附近;
station: 车站; city: 城市; visa: 签证; parking: 停车;
restaurant: 餐厅 饭店 餐馆; food: 食物 食品 美食; recipe: 菜谱 食谱; cook: 做饭 做菜 烹饪;
meal: 早餐 午餐 晚餐 早饭 午饭 晚饭; eat diet: 饮食 吃; coffee cafe: 咖啡; takeaway delivery: 外卖;
shopping: 购物; buy: 买 购买; sell: 卖; grocery: 买菜 超市 杂货; order: 订单 下单; product: 商品 产品;
price: 价格 多少钱 价钱; discount deal: 折扣 优惠 降价; parcel package: 快递 包裹 物流; ecommerce: 电商 网店;
money: 钱; finance: 财务 金融 财经 理财; expense spending: 记账 开销 支出 花费 消费 费用; budget: 预算; bill: 账单;
bank: 银行; transaction: 流水; payment pay: 支付 付款 付费; refund: 退款;
income: 收入; salary: 工资; tax: 税; loan mortgage: 贷款 房贷; insurance: 保险; accounting: 会计; balance: 余额;
cost: 成本; currency exchange: 汇率 货币 外汇;
stock: 股票 股价 股市 美股 港股; quote: 行情; market: 市场; invest investment: 投资; fund: 基金; portfolio: 持仓;
earnings: 财报; dividend: 分红; trade trading: 交易; futures: 期货; option: 期权; gold: 黄金;
crypto cryptocurrency: 加密货币 虚拟货币 币价; bitcoin crypto: 比特币; ethereum crypto: 以太坊; token: 代币;
wallet: 钱包; blockchain: 区块链; predict prediction: 预测; risk: 风险;
health healthy: 健康; sleep: 睡眠 睡; bedtime: 睡前; workout fitness: 健身 锻炼; exercise: 运动; training: 训练;
run: 跑步; marathon: 马拉松; cycling: 骑行; swim: 游泳; yoga: 瑜伽; step: 步数;
weight: 体重 减肥; muscle: 肌肉 增肌; calorie: 卡路里 热量; nutrition: 营养; heart: 心率 心脏; blood: 血压 血液;
glucose: 血糖; medical doctor: 医生 医疗 医学; drug medicine: 药; symptom: 症状; clinical: 临床;
meditation: 冥想; mood emotion: 心情 情绪; stress: 压力; anxiety: 焦虑; psychology: 心理; child kid: 孩子 儿童 宝宝;
family: 家庭 家人; pet: 宠物; gift: 礼物;
learn study: 学习; study review: 复习; exam: 考试; quiz: 测验; course: 课程; homework assignment: 作业;
tutor teach: 辅导 教学 老师; practice: 练习; flashcard: 闪卡; vocabulary: 单词 词汇; dictionary: 词典;
language: 语言; english: 英语 英文; chinese: 中文 汉语; japanese: 日语 日文; korean: 韩语; spanish: 西班牙语;
french: 法语; german: 德语; pronunciation: 发音;
research: 研究 调研; paper: 论文; literature: 文献; academic: 学术; citation reference: 引用;
science scientific: 科学 科研; experiment: 实验; hypothesis: 假设; patent: 专利; encyclopedia wikipedia: 百科;
math: 数学; equation: 方程; calculate: 计算; formula: 公式; statistics statistical: 统计; significance: 显著;
regression: 回归; probability: 概率; simulation: 模拟 仿真;
physics: 物理; chemistry: 化学; biology: 生物; gene genome: 基因; protein: 蛋白; molecule: 分子; cell: 细胞;
quantum: 量子; astronomy: 天文;
data: 数据; chart plot: 图表 柱状图 折线图 饼图; visualization: 可视化; diagram: 示意图 架构图; flowchart: 流程图;
mindmap: 思维导图; dashboard: 仪表盘 看板; metric: 指标;
job: 求职 职位 找工作; resume cv: 简历; interview: 面试 访谈; recruit hiring: 招聘; performance: 绩效 性能;
company: 公司 企业; business: 商业 业务; startup: 创业; customer: 客户; support: 客服;
marketing: 营销 推广; ad advertising: 广告; brand: 品牌; sales: 销售; competitor: 竞品 竞争; pricing: 定价;
strategy: 策略 战略; launch: 上线; growth: 增长; traffic: 流量; keyword: 关键词; rank: 排名;
conversion: 转化; survey: 问卷; feedback: 反馈; user: 用户; requirement spec: 需求; decision: 决策; viral: 爆款;
code: 代码; programming coding: 编程; develop: 开发; function: 函数; app application: 应用 程序; software: 软件;
plugin: 插件; library: 依赖库; dependency: 依赖; framework: 框架; component: 组件;
bug error: 错误 报错 缺陷; debug: 调试 排查; crash: 崩溃; test: 测试; unit: 单元; coverage: 覆盖率; refactor: 重构;
build compile: 构建 编译; migrate migration: 迁移; architecture: 架构;
commit: 提交; branch: 分支; repository repo: 仓库; version: 版本; release: 发版; conflict: 冲突; issue: 工单;
api: 接口; frontend: 前端; backend: 后端; ui interface: 界面; regex: 正则; accessibility: 无障碍;
deploy: 部署; server: 服务器; service: 服务; container: 容器; cluster: 集群; cloud: 云; database: 数据库;
cache: 缓存; index: 索引; log: 日志; domain: 域名; parse: 解析; certificate: 证书;
network: 局域网 网速; proxy: 代理; port: 端口; firewall: 防火墙; remote: 远程; terminal: 终端; command: 命令;
system: 系统; memory ram: 内存; disk: 磁盘 硬盘; storage drive: 存储 网盘; process: 进程; restart: 重启;
usage quota: 用量 额度;
security: 安全; vulnerability: 漏洞; password: 密码; secret key: 密钥; login: 登录; authentication: 认证;
permission: 权限; encrypt: 加密; privacy: 隐私; malware: 恶意 病毒; random: 随机; qr: 二维码; shorten: 缩短;
ai: 人工智能; model: 模型; agent: 智能体; assistant: 助手; bot: 机器人; prompt: 提示词; skill: 技能; tool: 工具;
neural: 神经; vector: 向量; classify: 分类; context: 上下文;`;

/** Each traditional character that the entries need, followed by its simplified form. */
export const SIMPLIFIED = `
氣气 預预 報报 溫温 風风 颳刮 曆历 時时 調调 會会 議议 開开 約约 訂订 動动 鬧闹 鐘钟 計计 辦办 務务 單单 劃划 規规
週周 間间 區区 習习 慣惯 標标 專专 優优 進进 項项 筆笔 記记 備备 書书 籤签 點点 創创 靈灵 頭头 腦脑 憶忆 識识 錄录
蹤踪 監监 測测 視视 郵邮 電电 發发 給给 對对 話话 聯联 繫系 訊讯 機机 號号 碼码 羣群 組组 頻频 團团 隊队 尋寻 檢检
詢询 網网 絡络 線线 頁页 鏈链 瀏浏 覽览 蟲虫 採采 載载 傳传 圖图 擊击 聞闻 資资 條条 熱热 門门 趨趋 勢势 閱阅 簡简
佈布 態态 體体 臺台 評评 論论 絲丝 賬账 戶户 帳帐 壇坛 衆众 眾众 紅红 嗶哔 領领 臉脸 飛飞 釘钉 蘋苹 軟软 亞亚 馬马
遜逊 寫写 編编 輯辑 潤润 語语 譯译 總总 結结 歸归 納纳 綱纲 題题 內内 說说 詩诗 腳脚 劇剧 檔档 夾夹 數数 據据 請请
燈灯 講讲 彙汇 紀纪 協协 簽签 轉转 換换 爲为 為为 併并 壓压 縮缩 掃扫 別别 導导 復复 刪删 較较 製制 級级 裝装 設设
審审 覈核 釋释 薦荐 讀读 狀状 歷历 關关 閉闭 冊册 畫画 繪绘 誌志 顏颜 塗涂 藝艺 術术 幀帧 攝摄 聲声 聽听 樂乐 暫暂
響响 詞词 遊游 戲戏 運运 賽赛 籃篮 裏里 裡里 恆恒 鎖锁 鈴铃 臥卧 廳厅 車车 輛辆 藍蓝 場场 鐵铁 證证 飯饭 館馆 譜谱
飪饪 飲饮 喫吃 賣卖 購购 買买 雜杂 貨货 產产 價价 錢钱 遞递 財财 經经 銷销 費费 銀银 稅税 貸贷 險险 餘余 額额 匯汇
幣币 倉仓 權权 黃黄 虛虚 擬拟 塊块 鍛锻 鍊炼 訓训 練练 騎骑 減减 營营 養养 臟脏 醫医 療疗 學学 藥药 臨临 牀床 緒绪
慮虑 兒儿 寶宝 寵宠 禮礼 複复 試试 驗验 課课 業业 輔辅 師师 閃闪 漢汉 韓韩 獻献 實实 統统 顯显 迴回 細细 餅饼 構构
維维 儀仪 盤盘 職职 訪访 談谈 績绩 廣广 競竞 爭争 戰战 長长 鍵键 問问 饋馈 決决 應应 賴赖 庫库 錯错 誤误 潰溃 蓋盖
遷迁 衝冲 後后 則则 無无 礙碍 雲云 緩缓 牆墙 遠远 終终 儲储 啓启 啟启 鑰钥 認认 隱隐 惡恶 隨随 類类`;
