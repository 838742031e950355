-- This script runs one step of a suite. pgbenchctl defines the table WORKLOAD before this text,
-- with the suite's `dataset`, its `tests` by name, and the statement `lift_limits`.

local ffi = require("ffi")

sysbench.cmdline.options = {
   step = {"A test's name, or load or connect", "connect"},
   table_size = {"Rows in each table", WORKLOAD.dataset.rows},
   tables = {"Tables", WORKLOAD.dataset.tables},
   deadline = {"Stop after these seconds, which unlike --time may be a fraction", 0},
}

ffi.cdef [[
struct pgbenchctl_time { long seconds; long nanoseconds; };
int clock_gettime(int clock, struct pgbenchctl_time *time);
]]

local CLOCK_MONOTONIC = 1
local uniform = sysbench.rand.uniform
local time = ffi.new("struct pgbenchctl_time")
local ROWS, TABLES, driver, connection, send_event, deadline
-- sysbench holds only pointers to bound parameters, so this keeps them from being collected.
local bound = {}

local function now()
   ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
   return tonumber(time.seconds) + tonumber(time.nanoseconds) / 1e9
end

local function on_table(sql, number)
   return (sql:gsub("{n}", number))
end

-- Return a function that draws exact Zipfian ranks, by rejection-inversion. sysbench 1.0 has none.
local function zipf(skew)
   local rise = 1 - skew
   local function area(x) return x ^ rise / rise end
   local low, high = area(1.5) - 1, area(ROWS + 0.5)
   return function()
      while true do
         local point = low + sysbench.rand.uniform_double() * (high - low)
         local rank = math.min(ROWS, math.max(1, math.floor((point * rise) ^ (1 / rise) + 0.5)))
         if point >= area(rank + 0.5) - rank ^ -skew then
            return rank
         end
      end
   end
end

-- Return an entry for each placeholder of a statement: a function that draws its value, and the
-- length if that is a string. `latest` holds the value that was last drawn at each position, so
-- it starts with this statement's values so far and goes on with those of the statement before.
local function placeholders(parameters, latest)
   local found = {}
   local function add(draw, length) found[#found + 1] = {draw = draw, length = length} end
   for _, parameter in ipairs(parameters) do
      local kind, size = parameter.kind, parameter.size
      if kind == "digits" then
         local template = ("###########-"):rep(size):sub(1, -2)
         add(function() return sysbench.rand.string(template) end, #template)
      elseif kind == "span" then
         add(function() return uniform(1, ROWS) end)
         local place = #found
         add(function() return latest[place] + size - 1 end)
      elseif kind == "fixed" then
         for offset = 0, size - 1 do
            add(function() return parameter.first + offset end)
         end
      elseif kind == "zipf" then
         add(zipf(parameter.skew))
      elseif kind == "previous" then
         add(function() return latest[1] end)
      -- As in the published tests, a delete draws any id, whether or not its row still exists.
      elseif kind == "uniform" or kind == "existing" then
         for _ = 1, size do
            add(function() return uniform(1, ROWS) end)
         end
      else
         error("unknown kind of parameter: " .. kind)
      end
   end
   return found
end

-- Return a function that gives the text with new values in it.
local function as_text(sql, places, latest)
   local count = 0
   local template = sql:gsub("%%", "%%%%"):gsub("%?", function()
      count = count + 1
      return places[count].length and "'%s'" or "%d"
   end)
   return function()
      for index = 1, count do
         latest[index] = places[index].draw()
      end
      return template:format(unpack(latest, 1, count))
   end
end

-- Return a function that sends the statement with new values.
local function sender(sql, statement, latest)
   local places = placeholders(statement.parameters, latest)
   -- sysbench's own stand-in for prepared statements reads past the end of a string.
   if statement.plain_text or sysbench.opt.db_ps_mode == "disable" then
      local text = as_text(sql, places, latest)
      return function() connection:query(text()) end
   end
   local prepared = assert(connection:prepare(sql), "cannot prepare " .. sql)
   local types, slots = sysbench.sql.type, {}
   for index, place in ipairs(places) do
      slots[index] = prepared:bind_create(place.length and types.CHAR or types.INT, place.length)
   end
   assert((prepared:bind_param(unpack(slots)) or 0) == 0, "cannot prepare " .. sql)
   bound[#bound + 1] = slots
   return function()
      for index = 1, #slots do
         latest[index] = places[index].draw()
         slots[index]:set(latest[index])
      end
      prepared:execute()
   end
end

-- Return a function that sends one event of the test.
local function test_event(test, client)
   local latest, senders = {}, {}
   for index, statement in ipairs(test.statements) do
      senders[index] = {}
      for number = 1, TABLES do
         senders[index][number] = sender(on_table(statement.sql, number), statement, latest)
      end
   end
   local function control(word)
      return test.transaction and sender(word, {parameters = {}}, {}) or function() end
   end
   local begin, commit = control("BEGIN"), control("COMMIT")
   return function()
      local number
      begin()
      for index, statement in ipairs(test.statements) do
         if statement.table == "client" then
            number = client % TABLES + 1
         elseif statement.table == "uniform" then
            number = uniform(1, TABLES)
         end
         for _ = 1, statement["repeat"] do
            senders[index][number]()
         end
      end
      commit()
   end
end

local function load()
   local dataset = WORKLOAD.dataset
   local row = as_text("(" .. ("?, "):rep(#dataset.columns):sub(1, -3) .. ")",
                       placeholders(dataset.columns), {})
   local function run_all(statements, number)
      for _, sql in ipairs(statements) do
         connection:query(on_table(sql, number))
      end
   end
   for number = 1, TABLES do
      run_all(dataset.create, number)
      connection:bulk_insert_init(on_table(dataset.insert, number))
      for _ = 1, ROWS do
         connection:bulk_insert_next(row())
      end
      connection:bulk_insert_done()
      run_all(dataset.after_copy, number)
   end
end

function thread_init(client)
   ROWS, TABLES = sysbench.opt.table_size, sysbench.opt.tables
   driver = sysbench.sql.driver()
   connection = driver:connect()
   local step = sysbench.opt.step
   if step == "connect" then
      send_event = function() connection:query("SELECT 1") end
   elseif step == "load" then
      -- The load is not subject to limits that the config sets for the tests.
      connection:query(WORKLOAD.lift_limits)
      send_event = load
   else
      send_event = test_event(assert(WORKLOAD.tests[step], "no such step"), client)
   end
end

function event()
   if sysbench.opt.deadline > 0 then
      if deadline and now() >= deadline then
         return true
      end
      deadline = deadline or now() + sysbench.opt.deadline
   end
   send_event()
end

function thread_done()
   connection:disconnect()
end
