#include <stdio.h>

#include "sqlite3.h"

static const char script[] =
    "CREATE TABLE sale(id INTEGER PRIMARY KEY, shop INTEGER, product TEXT, price REAL);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 80000)"
    "  INSERT INTO sale SELECT i, i * 7919 % 211, printf('p%05d', i * 31 % 9973), i % 997 / 4.0 FROM n;"
    "CREATE INDEX by_product ON sale(product, shop);"
    "UPDATE sale SET price = price * 2 WHERE product LIKE 'p0%7';"
    "SELECT shop, sum(price) AS total FROM sale GROUP BY shop ORDER BY total DESC LIMIT 3;"
    "SELECT count(*) FROM sale a JOIN sale b USING (product) WHERE a.price < b.price;"
    "DELETE FROM sale WHERE shop % 3 = 0;"
    "SELECT count(DISTINCT product) FROM sale;";

static int print(void *context, int count, char **values, char **names) {
  for (int column = 0; column < count; column++) puts(values[column]);
  return 0;
}

int main(void) {
  sqlite3 *database;
  return sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print, 0, 0);
}
