name: frontend
role: CSS, HTML, web pages
