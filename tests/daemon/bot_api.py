"""A stand-in for the methods of Telegram's Bot API that the channel uses."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

TOKEN = "4242:a-bot-token-0123456789"


class BotApi(ThreadingHTTPServer):
    """An update is sent again and again until a later offset confirms it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.unconfirmed = []
        self.sent = []
        self.faults = []
        self.acknowledged = {}
        self.edited = []
        self.not_started = set()
        self.migrated = {}
        self._next_id = 500
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def receive(self, text, sender=7, chat=None, username="owner", topic=None):
        where = {"id": chat, "type": "group"} if chat else {"id": sender, "type": "private"}
        who = {"id": sender, "is_bot": False, "first_name": "A", "username": username}
        with self._lock:
            self._next_id += 1
            message = {
                "message_id": self._next_id,
                "date": 1,
                "chat": where,
                "from": who,
                "text": text,
            }
            message |= {"is_topic_message": True, "message_thread_id": topic} if topic else {}
            self.unconfirmed.append({"update_id": self._next_id, "message": message})
        self.not_started.discard(sender)

    def press(self, data, sender=7):
        """Returns the id under which the press will be `acknowledged`."""
        who = {"id": sender, "is_bot": False, "first_name": "A"}
        with self._lock:
            self._next_id += 1
            query = {"id": str(self._next_id), "from": who, "chat_instance": "1", "data": data}
            self.unconfirmed.append({"update_id": self._next_id, "callback_query": query})
        return query["id"]

    def buttons(self, chat=7):
        """For each message that has buttons, their data by their labels."""
        sent = (f for f in self.sent if f["chat_id"] == str(chat) and "reply_markup" in f)
        rows = (json.loads(fields["reply_markup"])["inline_keyboard"][0] for fields in sent)
        return [{button["text"]: button["callback_data"] for button in row} for row in rows]

    def texts(self, chat=7):
        return [fields["text"] for fields in self.sent if fields["chat_id"] == str(chat)]

    def getMe(self, fields):
        return {"id": 4242, "is_bot": True, "first_name": "Bot", "username": "a_bot"}

    def getUpdates(self, fields):
        with self._lock:
            offset = int(fields.get("offset", 0))
            self.unconfirmed = [u for u in self.unconfirmed if u["update_id"] >= offset]
        time.sleep(0 if self.unconfirmed else 0.02)
        allowed = set(json.loads(fields["allowed_updates"]))
        return [update for update in self.unconfirmed if allowed & set(update)][:100]

    def answerCallbackQuery(self, fields):
        if len(fields["text"]) > 200:
            raise _Failure(400, "Bad Request: MESSAGE_TOO_LONG")
        self.acknowledged[fields["callback_query_id"]] = fields["text"]
        return True

    def editMessageReplyMarkup(self, fields):
        self.edited.append(fields)
        return True

    def sendMessage(self, fields):
        if self.faults:
            raise _Failure(*self.faults.pop(0))
        if int(fields["chat_id"]) in self.not_started:
            raise _Failure(403, "Forbidden: bot can't initiate conversation with a user")
        if new_id := self.migrated.get(int(fields["chat_id"])):
            raise _Failure(400, "Bad Request: now a supergroup", {"migrate_to_chat_id": new_id})
        if not fields["text"].strip() or len(fields["text"].encode("utf-16-le")) > 2 * 4096:
            raise _Failure(400, "Bad Request: message is too long")
        self.sent.append(fields)
        return {
            "message_id": len(self.sent),
            "date": 1,
            "chat": {"id": int(fields["chat_id"]), "type": "private"},
        }

    def handle_error(self, request, client_address):
        """A killed daemon leaves broken connections."""


class _Failure(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        _, bot, method = self.path.split("/")
        try:
            if bot != f"bot{TOKEN}":
                raise _Failure(401, "Unauthorized")
            status, answer = (
                200,
                {"ok": True, "result": getattr(self.server, method)(dict(parse_qsl(body)))},
            )
        except _Failure as failure:
            status, description, *more = failure.args
            answer = {"ok": False, "error_code": status, "description": description}
            answer |= {"parameters": {"retry_after": 1}} if status == 429 else {}
            answer |= {"parameters": more[0]} if more else {}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass
