-- Run once, on a new server. A superuser could run programs there, so Shuzha only owns its database.
\getenv password POSTGRES_PASSWORD
CREATE ROLE shuzha LOGIN PASSWORD :'password';
CREATE DATABASE shuzha OWNER shuzha;
-- The image gave it the same password. Without one, it can log in only from inside the container.
ALTER ROLE postgres PASSWORD NULL;
